"""The fields of a Volcano Job, as of Volcano 1.15."""

from jobsvc.specs.findings import SPEC
from jobsvc.specs.gang.volcano import JOB
from jobsvc.specs.schemas import (
    DNS_LABEL,
    DNS_SUBDOMAIN,
    INT32_MAX,
    MAX_PODS,
    POD_TEMPLATE,
    TEXT,
    choice,
    integer,
    kubernetes,
    list_of,
    map_of,
    matching,
    record,
)

RESOURCE = JOB
TASKS = SPEC / "tasks"
PLUGINS = SPEC / "plugins"
# The svc plugin tells every container about every task, so a job's size grows with the square of this.
MAX_TASKS = 256

# The CRD lists three more, which are the controller's own and which the webhook refuses.
_EVENT = choice(
    "*", "PodFailed", "PodEvicted", "PodPending", "Unknown", "TaskCompleted", "TaskFailed", "JobUpdated"
)
_ACTION = choice(
    "AbortJob",
    "CompleteJob",
    "RestartJob",
    "RestartPartition",
    "RestartPod",
    "RestartTask",
    "ResumeJob",
    "TerminateJob",
)
_DURATION = matching(
    r"0|([0-9]{1,9}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h))+", "a duration such as 90s, 5m or 1h30m", 60
)
_POLICY = {
    "action": _ACTION,
    "event": _EVENT,
    "events": list_of(_EVENT),
    "exitCode": integer(-INT32_MAX),
    "timeout": _DURATION,
}
_POLICIES = list_of(record(_POLICY, required=["action"])) | {"maxItems": 300}
_NETWORK_TOPOLOGY = record(
    {
        "highestTierAllowed": integer(),
        "highestTierName": TEXT | {"maxLength": 253},
        "mode": choice("hard", "soft"),
    }
)
_PARTITION_POLICY = {
    "minPartitions": integer(),
    "networkTopology": _NETWORK_TOPOLOGY,
    "partitionSize": integer(1),
    "totalPartitions": integer(1),
}
_TASK = {
    "dependsOn": record({"iteration": choice("any", "all"), "name": list_of(TEXT) | {"maxItems": MAX_TASKS}}),
    "maxRetry": integer(),
    "minAvailable": integer(),
    "name": DNS_LABEL,
    "partitionPolicy": record(_PARTITION_POLICY, required=["partitionSize", "totalPartitions"]),
    "policies": _POLICIES,
    "replicas": integer(0, MAX_PODS),
    "template": POD_TEMPLATE,
    "topologyPolicy": choice("none", "best-effort", "restricted", "single-numa-node"),
}
_VOLUME = {
    "mountPath": matching("[^:]+", "a path without ':'", 4096),
    "volumeClaim": kubernetes("PersistentVolumeClaimSpec"),
    "volumeClaimName": DNS_SUBDOMAIN,
}
SCHEMA = record(
    {
        "maxRetry": integer(),
        "minAvailable": integer(),
        "minSuccess": integer(1),
        "networkTopology": _NETWORK_TOPOLOGY,
        "plugins": map_of(list_of(TEXT) | {"maxItems": 50}),
        "policies": _POLICIES,
        "priorityClassName": DNS_SUBDOMAIN,
        "queue": DNS_SUBDOMAIN,
        "runningEstimate": _DURATION,
        "schedulerName": DNS_SUBDOMAIN | {"maxLength": 63},
        "tasks": list_of(record(_TASK, required=["template"]), at_least=1) | {"maxItems": MAX_TASKS},
        "ttlSecondsAfterFinished": integer(),
        "volumes": list_of(record(_VOLUME, required=["mountPath"])),
    },
    required=["tasks"],
)
