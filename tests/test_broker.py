"""REDIS_URL means the same to Celery's client and to ours."""

import kombu
import pytest
import redis
import trustme
from django.core.exceptions import ImproperlyConfigured
from redis.connection import parse_url

from jobsvc.broker import clean_redis_url
from sandbox import programs
from sandbox.process import Process
from sandbox.state import kept_port


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("redis://host", ("host", None, None, None, 0)),
        (" REDIS://:se;cret@host:7000/3\n", ("host", 7000, None, "se;cret", 3)),
        ("rediss://ada:a%2Fb:c@d+e@[fd00::1]:7000/", ("fd00::1", 7000, "ada", "a/b:c@d+e", 0)),
    ],
)
def test_both_clients_read_the_same_address(url, expected):
    cleaned = clean_redis_url(url)
    ours, celerys = parse_url(cleaned), kombu.Connection(cleaned)

    assert (*map(ours.get, ("host", "port", "username", "password")), ours.get("db", 0)) == expected
    database = int(celerys.virtual_host.strip("/") or 0)
    assert (celerys.hostname, celerys.port, celerys.userid, celerys.password, database) == expected


@pytest.mark.parametrize(
    ("url", "remedy"),
    [
        ("sentinel://:hunter2@host", "must begin with redis://"),
        ("redis+socket:///run/redis.sock", "must begin with redis://"),
        ("unix:///run/redis.sock", "must begin with redis://"),
        ("redis://:hunter2/x@host", "percent-encode"),
        ("redis://one;redis://two", "one host"),
        ("redis://host/jobs", "must be like"),
        ("redis://host?ssl_cert_reqs=required", "begin it with rediss://"),
        ("rediss://host?socket_timeout=3", "takes only the options"),
        ("rediss://host?ssl_cert_reqs=yes", "required, optional, none"),
        ("rediss://host?ssl_check_hostname=0", "true, false"),
    ],
)
def test_a_url_that_one_client_would_misread_is_refused(url, remedy):
    with pytest.raises(ImproperlyConfigured, match=remedy) as refusal:
        clean_redis_url(url)
    assert "hunter2" not in str(refusal.value)


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """The port of a Redis whose certificate, for 127.0.0.1, is a private authority's, and that one's file."""
    folder, authority = tmp_path_factory.mktemp("redis"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    port, log = kept_port(folder / "port"), folder / "redis.log"
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    options += " --tls-cert-file server.pem --tls-key-file server.pem"
    command = [programs.server("redis-server"), *options.split()]
    server = Process(command, log=log, ready=lambda: "Ready to accept" in log.read_text())
    try:
        server.start()
        yield port, folder / "ca.pem"
    finally:
        server.stop()


@pytest.mark.parametrize(
    ("address", "is_trusted"),
    [
        ("127.0.0.1:{port}", False),
        ("127.0.0.1:{port}?ssl_ca_certs={ca}", True),
        ("127.0.0.1:{port}?ssl_cert_reqs=CERT_REQUIRED&ssl_ca_certs={ca}", True),
        ("127.0.0.1:{port}?ssl_cert_reqs=CERT_NONE", True),
        ("localhost:{port}?ssl_ca_certs={ca}", False),
        ("localhost:{port}?ssl_ca_certs={ca}&ssl_check_hostname=False", True),
    ],
)
def test_both_clients_trust_the_same_certificates(tls_redis, address, is_trusted):
    port, ca = tls_redis
    url = clean_redis_url(f"rediss://{address.format(port=port, ca=ca)}")

    with redis.Redis.from_url(url) as ours, kombu.Connection(url) as celerys:
        for ping in (ours.ping, lambda: celerys.transport.create_channel(celerys.transport).client.ping()):
            if is_trusted:
                assert ping()
            else:
                with pytest.raises(redis.ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
                    ping()
