"""Where a webhook may point. A tenant must not be able to make the service call into its own network."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx
from django.conf import settings

Address = IPv4Address | IPv6Address
NAT64 = ip_network("64:ff9b::/96")


class TargetError(Exception):
    """Says, to the tenant's admin, what is wrong with the URL."""


def parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.raw_host or not 0 < (url.port or 1) < 2**16:
        raise TargetError("Use a full URL that begins with https:// or http://.")
    if url.userinfo:
        raise TargetError("Leave the user and password out of the URL; check the signature instead.")
    return url


def allowed_addresses(url: httpx.URL) -> list[Address]:
    """The caller connects to one of these and never resolves the name again, as the answer may change."""
    try:
        addresses = resolve(url.raw_host.decode())
    except (OSError, UnicodeError):
        raise TargetError("The URL's host does not resolve.") from None
    if allowed := [address for address in addresses if is_allowed(address)]:
        return allowed
    raise TargetError(
        "The URL's host has a private or loopback address; "
        "a platform admin can allow its network in JOBSVC_WEBHOOK_NETWORKS."
    )


def resolve(host: str) -> list[Address]:
    return [ip_address(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_allowed(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if any(address in network for network in settings.WEBHOOK_NETWORKS):
        return True
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)
