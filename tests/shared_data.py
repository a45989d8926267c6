"""Upstream's examples, CRDs and recordings, which are kept outside the project."""

import os
from pathlib import Path

import pytest

VARIABLE = "JOBSVC_SHARED"
MISSING = f"{VARIABLE} does not name the folder of upstream test data"


def shared_path(relative):
    """One file or folder. Skips the calling test when the data is not at hand."""
    if not os.environ.get(VARIABLE):
        pytest.skip(MISSING)
    return Path(os.environ[VARIABLE]) / relative


def shared_files(pattern):
    """Parameters for `pytest.mark.parametrize`: a path per matching file, or one skipped case."""
    if not os.environ.get(VARIABLE):
        return [pytest.param(None, marks=pytest.mark.skip(reason=MISSING), id="no-shared-data")]
    root = Path(os.environ[VARIABLE])
    paths = sorted(root.glob(pattern))
    assert paths, f"nothing in {root} matches {pattern}"
    return [pytest.param(path, id=f"{path.parent.name}/{path.name}") for path in paths]
