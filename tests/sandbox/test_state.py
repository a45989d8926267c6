import subprocess
import sys
from pathlib import Path

from sandbox import REPOSITORY
from sandbox.state import kept_port, scratch_folder
from sandbox.waiting import wait_for

OWNER = """
import time
from sandbox.process import Process
from sandbox.state import scratch_folder

with scratch_folder() as folder:
    Process(["sh", "-c", "sleep 600 & echo $! > grandchild; wait"], log=folder / "log").start()
    print(folder, flush=True)
    time.sleep(600)
"""


def alive(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


def test_a_killed_owner_takes_its_processes_along_and_only_its_folder_is_swept():
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=REPOSITORY, stdout=subprocess.PIPE) as owner:
        try:
            folder = Path(owner.stdout.readline().decode().strip())
            record = folder / "grandchild"
            grandchild = wait_for(lambda: record.exists() and record.read_text().strip())
            with scratch_folder():
                assert folder.exists()
            assert alive(grandchild)
        finally:
            owner.kill()
    wait_for(lambda: not alive(grandchild), what="the grandchild to end")
    with scratch_folder():
        wait_for(lambda: not folder.exists(), what="the abandoned folder to be removed")


def test_a_port_is_not_given_out_twice_even_while_nothing_listens_on_it(tmp_path):
    first = kept_port(tmp_path / "first")
    assert kept_port(tmp_path / "second", preferred=first) != first
