"""The command and the Python client of 0.1.0, against today's service."""

import pytest

from tests.manifests import UNTIL_STOPPED
from tests.manual import blocks, prompted
from tests.stack.test_command import Shell, failures_in

REST_OF_THE_COMMANDS = f"""
python -c 'import jobsvc; print("from", jobsvc.__file__)'
jobsvc submit -f examples/batch.yaml -f examples/gang.yaml -f examples/volcano.yaml --dry-run
jobsvc submit pytorch --name held --image sandbox.local/busybox:1 '{UNTIL_STOPPED}'
jobsvc suspend held --wait; jobsvc resume held; jobsvc delete held --force
jobsvc get oops -e -o wide; jobsvc pods oops; jobsvc events oops; jobsvc resubmit stuck
jobsvc list -s failed; jobsvc quota; jobsvc usage --group-by user; jobsvc whoami
"""


@pytest.mark.parametrize("release_source", ["0.1.0"], indirect=True)
def test_its_own_guide_and_programs_work(release_source, team):
    guide = prompted(release_source / "docs/first-job.md")
    programs = [
        f"python - <<'END'\n{code}END" for code in blocks(release_source / "docs/client.md", "python")
    ]
    shell = Shell(release_source, url=team.stack.url, token=team.token, tenant=team.name)
    shell.env["PYTHONPATH"] = str(release_source)

    output = shell.script("\n".join([*guide, *programs, REST_OF_THE_COMMANDS]))

    assert failures_in(output) == [3, 5], output
    for text in (
        f"from {release_source}/jobsvc",
        "Hello from rank 0 of 3",
        "rank 1, step 3",
        "| cannot open /data/shard-2",
        "asks for 64 nvidia.com/gpu",
        "20 of 20 succeeded",
        "hello\nsucceeded The job completed",
    ):
        assert text in output
