import os
import subprocess

from sandbox.waiting import wait_for
from tests.deploy.charts import CLAIM, containers


def test_the_charts_probes_tell_a_live_process_from_a_hung_one(stack, tmp_path):
    rendered = containers(CLAIM)
    with stack.client() as client:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert client.get(rendered["web"][probe]["httpGet"]["path"]).status_code == 200

    for name in stack.services.keys() - {"web"}:
        file = stack.folder / f"heartbeat-{stack.services[name].pid}"
        file.unlink(missing_ok=True)
        wait_for(file.exists, 60, f"a sign of life from {name}")
        # In a pod, the process has the folder to itself.
        moved = file.rename(tmp_path / file.name)
        command, env = rendered[name]["livenessProbe"]["exec"]["command"], {"JOBSVC_HEARTBEAT_DIR": tmp_path}
        assert subprocess.run(command, env=env).returncode == 0
        os.utime(moved, (0, 0))
        assert subprocess.run(command, env=env).returncode == 1
