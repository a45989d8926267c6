"""Edits to a good batch Job, with the verdict that both we and the API server should reach."""

from tests.manifests import batch_job
from tests.specs.builders import GONE, edited

POD = "spec.template.spec"
RULE = "spec.podFailurePolicy.rules[0]"
SUCCESS = "spec.successPolicy.rules[0]"
PLAIN = {"spec.completionMode": GONE}
PER_INDEX = {"spec.backoffLimitPerIndex": 1}


def batch_with(edits):
    return edited(edits, batch_job(completionMode="Indexed", parallelism=4, completions=4))


def on_exit(action="FailJob", operator="In", values=(42,), **more):
    codes = {"operator": operator, "values": list(values), **more}
    return {"spec.podFailurePolicy": {"rules": [{"action": action, "onExitCodes": codes}]}}


def succeeds(**rule):
    return {"spec.successPolicy": {"rules": [rule]}}


ACCEPTED = {
    "indexed": {},
    "one pod": PLAIN | {"spec.parallelism": GONE, "spec.completions": GONE},
    "indexed with no counts": {"spec.parallelism": GONE, "spec.completions": GONE},
    "work queue": PLAIN | {"spec.completions": GONE},
    "in waves": {"spec.completions": 1000},
    "restarts in place": {f"{POD}.restartPolicy": "OnFailure"},
    "dotted name": PLAIN | {"metadata.name": "etl.2026"},
    "name starts with a digit": {"metadata.name": "3d-render"},
    "longest indexed name": {"metadata.name": "a" * 61},
    "own controller": {"spec.managedBy": "kubernetes.io/job-controller"},
    "own subdomain": {f"{POD}.subdomain": "batch"},
    "exit codes": on_exit(containerName="main", values=[1, 42]),
    "not in zero": on_exit(operator="NotIn", values=[0]),
    "fail index": PER_INDEX | on_exit("FailIndex") | {"spec.maxFailedIndexes": 4},
    "disruptions ignored": {
        "spec.podFailurePolicy": {
            "rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]
        }
    },
    "leader decides": succeeds(succeededIndexes="0"),
    "some of several": succeeds(succeededIndexes="0,2-3", succeededCount=3),
    "very many indexes": PER_INDEX | {"spec.completions": 200_000, "spec.maxFailedIndexes": 10},
}

REFUSED = {
    "no restart policy": ({f"{POD}.restartPolicy": GONE}, f"{POD}.restartPolicy"),
    "restarts always": ({f"{POD}.restartPolicy": "Always"}, f"{POD}.restartPolicy"),
    "no template": ({"spec.template": GONE}, f"{POD}.containers"),
    "replicas": ({"spec.replicas": 2}, "spec.replicas"),
    "negative parallelism": ({"spec.parallelism": -1}, "spec.parallelism"),
    "negative backoff": ({"spec.backoffLimit": -1}, "spec.backoffLimit"),
    "lower-case mode": ({"spec.completionMode": "indexed"} | PER_INDEX, "spec.completionMode"),
    "indexed without completions": ({"spec.completions": GONE}, "spec.completions"),
    "indexed with a dot": ({"metadata.name": "etl.2026"}, "metadata.name"),
    "host name too long": ({"metadata.name": "a" * 61, "spec.completions": 11}, "metadata.name"),
    "name too long": (PLAIN | {"metadata.name": "a" * 64}, "metadata.name"),
    "a deployment's selector": ({"spec.selector": {"matchLabels": {"app": "a"}}}, "spec.selector"),
    "per index but not indexed": (PLAIN | PER_INDEX, "spec.backoffLimitPerIndex"),
    "failed indexes alone": ({"spec.maxFailedIndexes": 1}, "spec.backoffLimitPerIndex"),
    "failed indexes above completions": (PER_INDEX | {"spec.maxFailedIndexes": 5}, "spec.maxFailedIndexes"),
    "very many without a bound": (PER_INDEX | {"spec.completions": 200_000}, "spec.maxFailedIndexes"),
    "policy with restarts": (on_exit() | {f"{POD}.restartPolicy": "OnFailure"}, f"{POD}.restartPolicy"),
    "policy with early replacement": (
        on_exit() | {"spec.podReplacementPolicy": "TerminatingOrFailed"},
        "spec.podReplacementPolicy",
    ),
    "in zero": (on_exit(values=[0, 1]), f"{RULE}.onExitCodes.values"),
    "no codes": (on_exit(values=[]), f"{RULE}.onExitCodes.values"),
    "unknown container": (on_exit(containerName="mian"), f"{RULE}.onExitCodes.containerName"),
    "fail index without a limit": (on_exit("FailIndex"), f"{RULE}.action"),
    "rule without a test": ({"spec.podFailurePolicy": {"rules": [{"action": "Count"}]}}, RULE),
    "rule with both tests": (on_exit() | {f"{RULE}.onPodConditions": [{"type": "DisruptionTarget"}]}, RULE),
    "success but not indexed": (PLAIN | succeeds(succeededCount=1), "spec.successPolicy"),
    "empty success rule": (succeeds(), SUCCESS),
    "index out of range": (succeeds(succeededIndexes="4"), f"{SUCCESS}.succeededIndexes"),
    "indexes out of order": (succeeds(succeededIndexes="2,1"), f"{SUCCESS}.succeededIndexes"),
    "interval of one": (succeeds(succeededIndexes="1-1"), f"{SUCCESS}.succeededIndexes"),
    "count above indexes": (succeeds(succeededIndexes="0-1", succeededCount=3), f"{SUCCESS}.succeededCount"),
    "count above completions": (succeeds(succeededCount=5), f"{SUCCESS}.succeededCount"),
}

# The API server takes these, and the job would never run or could not be followed.
REFUSED_BY_US = {
    "paused for ever": ({"spec.parallelism": 0}, "spec.parallelism"),
    "nothing to do": ({"spec.completions": 0}, "spec.completions"),
    "another controller": ({"spec.managedBy": "kueue.x-k8s.io/multikueue"}, "spec.managedBy"),
    "subdomain that no Service can have": (
        {"metadata.name": "3d", f"{POD}.subdomain": "3d"},
        "metadata.name",
    ),
}

READS_INDEX = {f"{POD}.containers[0].command[2]": "run --shard $JOB_COMPLETION_INDEX"}
WARNED = {
    "idle parallelism": ({"spec.completions": 2}, "spec.parallelism"),
    "index in a plain job": (PLAIN | READS_INDEX, "spec.completionMode"),
    "uncounted restarts": (PER_INDEX | {f"{POD}.restartPolicy": "OnFailure"}, f"{POD}.restartPolicy"),
    "every failure ignored": (on_exit("Ignore", "NotIn", [0]), f"{RULE}.onExitCodes"),
    "subdomain without a service": ({f"{POD}.subdomain": "headless"}, f"{POD}.subdomain"),
    "host name of an indexed pod": ({f"{POD}.hostname": "a"}, f"{POD}.hostname"),
    "manual selector": (
        {"spec.manualSelector": True, "spec.selector": {"matchLabels": {"app": "a"}}},
        "spec.selector",
    ),
}
