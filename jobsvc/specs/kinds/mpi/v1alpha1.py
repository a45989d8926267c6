"""The first operator takes one template for both roles, and derives the pods from it."""

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds.mpi.dialects import LAUNCHER, SPECS_KEY, WORKER
from jobsvc.specs.trees import clone

_COMMAND = ("command", "args")


def single_template(spec: Json) -> Json | None:
    """The template that gives this job's two roles, if there is one."""
    specs = spec[SPECS_KEY]
    if not specs.get(WORKER, {}).get("replicas"):
        return None
    launcher, worker = clone(specs[LAUNCHER]["template"]), clone(specs[WORKER]["template"])
    first, launchers_first = worker["spec"]["containers"][0], launcher["spec"]["containers"][0]
    if any(key in first for key in _COMMAND):
        return None
    first.update({key: launchers_first[key] for key in _COMMAND if key in launchers_first})
    launchers_first.pop("resources", None)
    if "resources" in first:
        launchers_first["resources"] = first["resources"]
    return worker if worker == launcher else None


def operator_spec(spec: Json) -> Json:
    template = single_template(spec)
    assert template
    template["spec"]["restartPolicy"] = spec[SPECS_KEY][LAUNCHER]["restartPolicy"]
    return {
        "replicas": spec[SPECS_KEY][WORKER]["replicas"],
        "slotsPerWorker": spec["slotsPerWorker"],
        "template": template,
    }
