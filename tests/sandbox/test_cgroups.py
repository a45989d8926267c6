import sys

import pytest

from sandbox import REPOSITORY, SandboxError, cgroups, programs
from sandbox.cgroups import why_no_controllers
from tests.stack_fixtures import skip_without_real_node

ALL = "cpuset cpu io memory hugetlb pids"
AS_THE_NODE_DOES = """
import sys
from pathlib import Path
from sandbox import cgroups
from sandbox.nodes.real_init import CLONE_NEWCGROUP, unshare

cgroups.enter(Path(sys.argv[1]))
unshare(CLONE_NEWCGROUP)
cgroups.remount()
print(*(each.name for each in cgroups.ROOT.iterdir() if each.is_dir()))
print(Path("/proc/self/cgroup").read_text().splitlines()[-1])
"""
REMOVE = "import pathlib, sys; from sandbox import cgroups; cgroups.remove(pathlib.Path(sys.argv[1]))"


def with_only_version_2(script, *arguments):
    """Runs a script that sees the kernel's version 2 alone, with no controller handed down."""
    skip_without_real_node()
    mount = f"umount --recursive {cgroups.ROOT}; mount -t cgroup2 cgroup2 {cgroups.ROOT}"
    shell = ("unshare", "--mount", "--cgroup", "sh", "-ec", f"{mount}; {script}")
    return programs.run(*shell, sys.executable, *arguments, cwd=REPOSITORY)


@pytest.mark.parametrize(
    ("offered", "handed_down", "words"),
    [
        (ALL, "memory pids", "`echo +cpu > "),
        (ALL, "cpuset", "`echo +cpu +memory +pids > "),
        ("cpuset cpu io pids", "cpu pids", "does not offer: memory"),
    ],
    ids=["one is off", "cpuset is not cpu", "the kernel has none for memory"],
)
def test_version_2_without_a_controller_is_explained(tmp_path, offered, handed_down, words):
    (tmp_path / "cgroup.controllers").write_text(f"{offered}\n")
    (tmp_path / "cgroup.subtree_control").write_text(f"{handed_down}\n")
    assert words in why_no_controllers(tmp_path)


def test_version_1_and_a_complete_version_2_pass(tmp_path):
    assert why_no_controllers(tmp_path) is None
    for name in ("cgroup.controllers", "cgroup.subtree_control"):
        (tmp_path / name).write_text(f"{ALL}\n")
    assert why_no_controllers(tmp_path) is None


@pytest.mark.stack
def test_on_version_2_a_node_gets_a_group_of_its_own_which_is_removed(tmp_path):
    enter = 'unshare --mount "$0" -c "$1" "$3"; group=$(cat "$3/cgroups"); test -d "$group/init"'
    remove = '"$0" -c "$2" "$3"; test ! -e "$group"'
    output = with_only_version_2(f"{enter}; {remove}", AS_THE_NODE_DOES, REMOVE, tmp_path)
    assert output.splitlines() == ["init", "0::/init"]


@pytest.mark.stack
def test_on_version_2_without_controllers_a_real_node_is_refused_before_anything_starts(tmp_path):
    with pytest.raises(SandboxError, match=r"failed:\nCannot start: .* cgroup controllers .*NODE=simulated"):
        with_only_version_2('exec timeout 120 "$0" -m sandbox --node=real --state="$1"', tmp_path)
    assert not (tmp_path / "local").exists()
