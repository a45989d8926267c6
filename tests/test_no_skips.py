import os
import subprocess
import sys

import pytest

from sandbox import REPOSITORY

SKIPS = {
    "in a test": "def test_it(): pytest.skip('no node')",
    "in a fixture": "@pytest.fixture\ndef node(): pytest.skip('no node')\ndef test_it(node): pass",
    "by a mark": "@pytest.mark.skip(reason='no node')\ndef test_it(): pass",
    "of a file": "pytest.skip('no node', allow_module_level=True)",
}


def run_pytest(folder, source, *options):
    (folder / "test_skips.py").write_text(f"import pytest\n{source}\n")
    (folder / "test_passes.py").write_text("def test_it(): pass\n")
    env = os.environ | {"PYTHONPATH": str(REPOSITORY), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "tests.no_skips", *options]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("source", SKIPS.values(), ids=SKIPS)
def test_a_skip_fails_the_run_only_with_the_option(tmp_path, source):
    assert run_pytest(tmp_path, source).returncode == 0

    strict = run_pytest(tmp_path, source, "--no-skips")

    assert strict.returncode != 0
    assert "no node (not allowed with --no-skips)" in strict.stdout


def test_a_run_with_no_skip_passes_with_the_option(tmp_path):
    assert run_pytest(tmp_path, "", "--no-skips").returncode == 0
