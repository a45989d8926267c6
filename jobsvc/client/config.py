"""Which server to call, and as whom: from arguments, the environment, or the file of `jobsvc login`."""

import json
import os
import re
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

import httpx

from jobsvc.client.errors import ConfigError

VARIABLES = {"url": "JOBSVC_URL", "token": "JOBSVC_TOKEN", "tenant": "JOBSVC_TENANT"}


@dataclass(frozen=True)
class Config:
    url: str = ""
    token: str = field(default="", repr=False)
    tenant: str = ""


def config_path() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return Path(os.environ.get("JOBSVC_CONFIG") or folder / "jobsvc" / "config.json").expanduser()


def read_environment() -> Config:
    return Config(**{key: os.environ.get(name, "") for key, name in VARIABLES.items()})


def read_saved() -> Config:
    path = config_path()
    try:
        saved = json.loads(path.read_bytes())
    except FileNotFoundError:
        return Config()
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError:
        saved = None
    if not isinstance(saved, dict):
        raise ConfigError(f"{path} is not a JSON object; run `jobsvc login URL` to write it anew.")
    return Config(**{key: str(saved.get(key) or "") for key in VARIABLES})


def save(config: Config) -> None:
    path = config_path()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A temporary file has mode 0600 from its first moment.
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            print(json.dumps(asdict(config), indent=2), file=draft)
        Path(draft.name).replace(path)
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None


def resolve(given: Config) -> Config:
    """Fills the gaps. A token that is kept beside one address is never sent to another."""
    url, token, tenant = clean_url(given.url), given.token.strip(), given.tenant.strip()
    for read in (read_environment, read_saved):
        try:
            source = read()
            its_url = clean_url(source.url)
        except ConfigError:
            if url and token:  # Or a broken file would stop the login that replaces it.
                break
            raise
        url = url or its_url
        if its_url in ("", url):
            token, tenant = token or source.token.strip(), tenant or source.tenant.strip()
    if not url:
        raise ConfigError("No server is set; run `jobsvc login URL`, or set JOBSVC_URL and JOBSVC_TOKEN.")
    if not token:
        raise ConfigError(f"There is no token for {url}; run `jobsvc login {url}`, or set JOBSVC_TOKEN.")
    if not re.fullmatch("[!-~]+", token):
        raise ConfigError("The token has a space or a character that no token has; copy it again.")
    if not re.fullmatch("[-a-zA-Z0-9_]*", tenant):
        raise ConfigError(f"{tenant!r} is not a tenant's name; `jobsvc whoami` lists yours.")
    return Config(url, token, tenant)


def clean_url(text: str) -> str:
    url = text.strip().rstrip("/").removesuffix("/api/v1")
    try:
        parsed = httpx.URL(url)
        is_usable = parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16
    except httpx.InvalidURL:
        is_usable = False
    if url and not is_usable:
        raise ConfigError(f"{text!r} is not a server's address, such as https://jobs.example.com.")
    return url
