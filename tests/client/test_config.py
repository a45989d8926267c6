import stat

import pytest

from jobsvc.client import ConfigError
from jobsvc.client.config import Config, config_path, resolve, save

HERE, THERE = "http://127.0.0.1:1", "http://127.0.0.1:2"


def test_arguments_win_over_the_environment_and_that_over_the_file(monkeypatch):
    save(Config(HERE, "saved", "saved"))
    assert resolve(Config()) == Config(HERE, "saved", "saved")
    monkeypatch.setenv("JOBSVC_TENANT", "set")
    monkeypatch.setenv("JOBSVC_TOKEN", "set\r\n")
    assert resolve(Config(f" {HERE}/api/v1/", tenant="given")) == Config(HERE, "set", "given")


def test_a_token_stays_with_its_server(monkeypatch):
    save(Config(HERE, "saved"))
    monkeypatch.setenv("JOBSVC_URL", THERE)
    with pytest.raises(ConfigError, match=f"no token for {THERE}"):
        resolve(Config())
    monkeypatch.setenv("JOBSVC_TOKEN", "set")
    assert resolve(Config(HERE)).token == "saved"


def test_the_file_is_private_even_if_it_was_not():
    save(Config())
    config_path().chmod(0o644)
    save(Config(HERE, "secret"))
    assert stat.S_IMODE(config_path().stat().st_mode) == 0o600
    assert "secret" not in repr(resolve(Config()))


def test_a_broken_file_matters_only_when_it_is_needed():
    save(Config())
    config_path().write_text("url: x")
    assert resolve(Config(HERE, "a")).url == HERE
    with pytest.raises(ConfigError, match="jobsvc login"):
        resolve(Config())


@pytest.mark.parametrize(
    ("given", "says"),
    [
        (Config(), "No server is set"),
        (Config("localhost:8000", "a"), "not a server's address"),
        (Config("http://127.0.0.1:port", "a"), "not a server's address"),
        (Config(HERE, "“a”"), "copy it again"),
        (Config(HERE, "a", "../tokens"), "not a tenant's name"),
    ],
)
def test_what_is_unusable_is_named(given, says):
    with pytest.raises(ConfigError, match=says):
        resolve(given)
