"""A private registry's login, as the kubelet reads it from a Secret."""

import json
from base64 import b64encode

KEY = ".dockerconfigjson"


def registry_login(server: str, username: str, password: str) -> dict[str, str]:
    """The secret's data."""
    auth = b64encode(f"{username}:{password}".encode()).decode()
    return {KEY: json.dumps({"auths": {server: {"username": username, "password": password, "auth": auth}}})}
