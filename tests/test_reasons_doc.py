"""docs/reasons.md lists every reason code in the source."""

import ast
import re
from pathlib import Path

from jobsvc.jobs.states import State

ROOT = Path(__file__).parent.parent
# What takes a reason, and as which argument.
TAKERS = {
    **dict.fromkeys(("Obstacle", "Cause", "Standing"), 0),
    **dict.fromkeys(("Verdict", "Decision", "report", "_outcome", "_retry_later"), 1),
    **dict.fromkeys(("change_state", "begin_stopping"), 2),
}
# Tables whose values begin with a reason.
TABLES = ("SOURCES", "_FAILURES")
# These are their own reasons.
STATES = {State.QUEUED, State.SUSPENDED, State.CANCELLED}


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def reason_expressions(node):
    if isinstance(node, ast.Call) and name_of(node.func) in TAKERS:
        yield from node.args[TAKERS[name_of(node.func)] :][:1]
        yield from (keyword.value for keyword in node.keywords if keyword.arg == "reason")
    elif isinstance(node, ast.Assign):
        target, value = node.targets[0], node.value
        if name_of(target) in TABLES and isinstance(value, ast.Dict):
            yield from (entry.elts[0] for entry in value.values if isinstance(entry, ast.Tuple))
        elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            yield from (
                each for name, each in zip(target.elts, value.elts, strict=False) if name_of(name) == "reason"
            )
        elif name_of(target) == "reason":
            yield value


def literals(node, constants):
    if isinstance(node, ast.BoolOp | ast.IfExp):
        for choice in node.values if isinstance(node, ast.BoolOp) else (node.body, node.orelse):
            yield from literals(choice, constants)
    elif isinstance(value := constants.get(name_of(node), node), ast.Constant):
        yield value.value


def codes_in_source():
    codes = set(STATES)
    for folder in ("jobsvc/specs", "jobsvc/jobs", "workers"):
        for path in (ROOT / folder).rglob("*.py"):
            tree = ast.parse(path.read_text())
            constants = {
                name_of(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)
            }
            constants.pop(None, None)
            for node in ast.walk(tree):
                codes.update(
                    code for found in reason_expressions(node) for code in literals(found, constants)
                )
    return {str(code) for code in codes if re.fullmatch("[a-z_]+", str(code))}


def test_no_code_is_missing_from_the_page():
    first_cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/reasons.md").read_text(), re.MULTILINE)

    codes = codes_in_source()

    assert {"approval_required", "quota", "image_pull", "missing_secret", "nccl_timeout"} <= codes
    assert codes - set(re.findall(r"`(\w+)`", " ".join(first_cells))) == set()
