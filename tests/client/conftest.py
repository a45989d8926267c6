import pytest

from jobsvc.client.config import VARIABLES


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    """Keeps the tests from the server and the login of whoever runs them."""
    for variable in VARIABLES.values():
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("JOBSVC_CONFIG", str(tmp_path / "jobsvc" / "config.json"))
