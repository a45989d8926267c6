"""Keys for jobs whose pods reach each other over ssh."""

from typing import NamedTuple


class KeyPair(NamedTuple):
    private: str  # PEM, of type EC PRIVATE KEY.
    public: str  # One line of authorized_keys, with its newline.


def new_key_pair() -> KeyPair:
    """ECDSA P-521, as mpi-operator makes them. Call it from `Plan.companions` only: no key is ever stored."""
    # Imported here, so that checking a manifest does not pay for loading it.
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import (
        Encoding,
        NoEncryption,
        PrivateFormat,
        PublicFormat,
    )

    key = ec.generate_private_key(ec.SECP521R1())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return KeyPair(private.decode(), public.decode() + "\n")
