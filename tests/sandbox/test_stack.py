from pathlib import Path


def environment(process):
    return Path(f"/proc/{process.pid}/environ").read_text().split("\0")


def test_restore_undoes_outages_and_extra_environment(stack):
    web, beat = stack.services["web"], stack.services["beat"]
    stack.restart("web", env={"JOBSVC_ALLOWED_HOSTS": "127.0.0.1"})
    assert "JOBSVC_ALLOWED_HOSTS=127.0.0.1" in environment(web)
    beat.kill()
    stack.redis.stop()
    stack.postgres.stop()
    with stack.client() as client:
        assert client.get("/readyz").status_code == 503

        stack.restore()

        assert client.get("/readyz").status_code == 200
    assert "JOBSVC_ALLOWED_HOSTS=127.0.0.1" not in environment(web)
    assert all(process.running for process in stack.processes)
