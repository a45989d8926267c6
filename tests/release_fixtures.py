"""The source of each earlier release, from the repository's history."""

import subprocess

import pytest

from sandbox import REPOSITORY, programs
from sandbox.snapshot import RELEASES


@pytest.fixture(params=sorted(file.parent.name for file in RELEASES.glob("*/commit")))
def release_source(request, tmp_path):
    commit, archive = (RELEASES / request.param / "commit").read_text().strip(), tmp_path / "release.tar"
    if subprocess.run(["git", "cat-file", "-e", commit], cwd=REPOSITORY, check=False).returncode:
        pytest.skip(f"this checkout's history lacks the commit {commit}")
    programs.run("git", "archive", f"--output={archive}", commit, cwd=REPOSITORY)
    programs.run("tar", "-xf", archive, cwd=tmp_path)
    return tmp_path
