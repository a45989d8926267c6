"""Kubernetes' types, with the values that its API server allows and its published schema does not state."""

import json
from functools import cache
from pathlib import Path

from jobsvc.specs.schemas import (
    DNS_LABEL,
    DNS_SUBDOMAIN,
    LABEL_VALUE,
    PORT,
    Schema,
    choice,
    integer,
    map_of,
    matching,
)

_PART = "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"
IMAGE = matching(
    rf"(([A-Za-z0-9][-A-Za-z0-9.]*|\[[0-9a-fA-F:]+\])(:[0-9]+)?/)?{_PART}(/{_PART})*"
    r"(:[A-Za-z0-9_][-A-Za-z0-9_.]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?",
    "an image such as registry.example.com/team/train:1.4, with its name in lower case",
    600,
)
CONFIG_KEY = matching("[-._a-zA-Z0-9]+", "letters, digits, '-', '_' and '.'")
_PORT_NAME = matching(
    "([0-9]+-?)*[a-z](-?[a-z0-9])*", "up to 15 lower-case letters, digits and single '-', with a letter", 15
)
_ENV_NAME = matching("[ -<>-~]+", "printable ASCII characters other than '='", 4096)
_FILLED: Schema = {"minLength": 1}
_FILE_MODE = integer(0, 0o777) | {"description": "a file mode from 0 to 0777 (511); mind the leading 0"}
_INNER_PATH: Schema = {"format": "inner-path", "description": "a relative path without '..'"}
_NOT_NEGATIVE: Schema = {"minimum": 0}
_POSITIVE: Schema = {"minimum": 1}
_PULL_POLICY = choice("Always", "IfNotPresent", "Never")
_PROFILE = choice("RuntimeDefault", "Localhost", "Unconfined")
_PROBE_PORT: Schema = {"minimum": 1, "maximum": 65535}
_IDS = {"runAsUser": integer(), "runAsGroup": integer()}

_ALLOWED: dict[str, dict[str, Schema]] = {
    "AppArmorProfile": {"type": _PROFILE},
    "ConfigMapEnvSource": {"name": DNS_SUBDOMAIN},
    "ConfigMapKeySelector": {"name": DNS_SUBDOMAIN, "key": CONFIG_KEY},
    "ConfigMapProjection": {"name": DNS_SUBDOMAIN},
    "ConfigMapVolumeSource": {"name": DNS_SUBDOMAIN, "defaultMode": _FILE_MODE},
    "Container": {
        "name": DNS_LABEL,
        "image": IMAGE,
        "imagePullPolicy": _PULL_POLICY,
        "restartPolicy": choice("Always", "OnFailure", "Never"),
        "terminationMessagePolicy": choice("File", "FallbackToLogsOnError"),
    },
    "ContainerPort": {
        "name": _PORT_NAME,
        "containerPort": PORT,
        "hostPort": integer(0, 65535),
        "protocol": choice("TCP", "UDP", "SCTP"),
    },
    "CSIVolumeSource": {"driver": _FILLED},
    "DownwardAPIVolumeFile": {"path": _INNER_PATH | _FILLED, "mode": _FILE_MODE},
    "DownwardAPIVolumeSource": {"defaultMode": _FILE_MODE},
    "EmptyDirVolumeSource": {"medium": matching("Memory|HugePages(-.+)?", "Memory or HugePages")},
    "EnvVar": {"name": _ENV_NAME},
    "HostAlias": {"ip": {"format": "ip", "description": "an IP address"}},
    "HostPathVolumeSource": {
        "path": _FILLED,
        "type": choice(
            "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice"
        ),
    },
    "HTTPGetAction": {"scheme": choice("HTTP", "HTTPS"), "port": _PROBE_PORT},
    "ImageVolumeSource": {"reference": IMAGE, "pullPolicy": _PULL_POLICY},
    "KeyToPath": {"key": _FILLED, "path": _INNER_PATH | _FILLED, "mode": _FILE_MODE},
    "LabelSelector": {"matchLabels": map_of(LABEL_VALUE)},
    "LabelSelectorRequirement": {"operator": choice("In", "NotIn", "Exists", "DoesNotExist")},
    "NFSVolumeSource": {"server": _FILLED, "path": matching("/.*", "an absolute path", 4096)},
    "NodeSelector": {"nodeSelectorTerms": {"minItems": 1}},
    "NodeSelectorRequirement": {"operator": choice("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")},
    "ObjectFieldSelector": {
        "fieldPath": matching(
            r"metadata\.(name|namespace|uid|(labels|annotations)(\['.+'\])?)"
            r"|spec\.(nodeName|serviceAccountName)|status\.(host|pod)IPs?",
            "a field of the pod such as metadata.name, metadata.labels['key'], spec.nodeName or status.podIP",
            400,
        )
    },
    "ObjectMeta": {"labels": map_of(LABEL_VALUE)},
    "PersistentVolumeClaimSpec": {
        "accessModes": {
            "items": choice("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
        },
        "volumeMode": choice("Filesystem", "Block"),
    },
    "PersistentVolumeClaimVolumeSource": {"claimName": DNS_SUBDOMAIN},
    "PodAffinityTerm": {"topologyKey": _FILLED},
    "PodDNSConfig": {
        "nameservers": {
            "maxItems": 3,
            "items": {"type": "string", "format": "ip", "description": "an IP address"},
        },
        # Kubernetes allows 32, and the `pods` backend adds one.
        "searches": {"maxItems": 31},
    },
    "PodOS": {"name": choice("linux", "windows")},
    "PodSecurityContext": {
        **_IDS,
        "fsGroup": integer(),
        "supplementalGroups": {"items": integer()},
        "fsGroupChangePolicy": choice("OnRootMismatch", "Always"),
        "supplementalGroupsPolicy": choice("Merge", "Strict"),
    },
    "PodSpec": {
        "activeDeadlineSeconds": integer(1),
        "containers": {"minItems": 1},
        "dnsPolicy": choice("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"),
        "hostname": DNS_LABEL,
        "nodeName": DNS_SUBDOMAIN,
        "nodeSelector": map_of(LABEL_VALUE),
        "preemptionPolicy": choice("PreemptLowerPriority", "Never"),
        "priorityClassName": DNS_SUBDOMAIN,
        "restartPolicy": choice("Always", "OnFailure", "Never"),
        "runtimeClassName": DNS_SUBDOMAIN,
        "schedulerName": DNS_SUBDOMAIN,
        "serviceAccount": DNS_SUBDOMAIN,
        "serviceAccountName": DNS_SUBDOMAIN,
        "subdomain": DNS_LABEL,
        "terminationGracePeriodSeconds": _NOT_NEGATIVE,
    },
    "PreferredSchedulingTerm": {"weight": integer(1, 100)},
    "Probe": {
        "initialDelaySeconds": _NOT_NEGATIVE,
        "timeoutSeconds": _NOT_NEGATIVE,
        "periodSeconds": _NOT_NEGATIVE,
        "successThreshold": _NOT_NEGATIVE,
        "failureThreshold": _NOT_NEGATIVE,
    },
    "ProjectedVolumeSource": {"defaultMode": _FILE_MODE},
    "ResourceFieldSelector": {
        "resource": matching(
            r"(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)",
            "limits. or requests. followed by cpu, memory, ephemeral-storage or hugepages-SIZE",
        )
    },
    "SeccompProfile": {"type": _PROFILE},
    "SecretEnvSource": {"name": DNS_SUBDOMAIN},
    "SecretKeySelector": {"name": DNS_SUBDOMAIN, "key": CONFIG_KEY},
    "SecretProjection": {"name": DNS_SUBDOMAIN},
    "SecretVolumeSource": {"secretName": DNS_SUBDOMAIN, "defaultMode": _FILE_MODE},
    "SecurityContext": {**_IDS, "procMount": choice("Default", "Unmasked")},
    "TCPSocketAction": {"port": _PROBE_PORT},
    "Toleration": {
        "operator": choice("Equal", "Exists", "Gt", "Lt"),
        "effect": choice("NoSchedule", "PreferNoSchedule", "NoExecute"),
        "value": LABEL_VALUE,
    },
    "TopologySpreadConstraint": {
        "maxSkew": _POSITIVE,
        "topologyKey": _FILLED,
        "whenUnsatisfiable": choice("DoNotSchedule", "ScheduleAnyway"),
        "nodeAffinityPolicy": choice("Honor", "Ignore"),
        "nodeTaintsPolicy": choice("Honor", "Ignore"),
    },
    "Volume": {"name": DNS_LABEL},
    "VolumeMount": {
        "mountPath": _FILLED,
        "mountPropagation": choice("None", "HostToContainer", "Bidirectional"),
        "recursiveReadOnly": choice("Disabled", "IfPossible", "Enabled"),
        "subPath": _INNER_PATH,
        "subPathExpr": _INNER_PATH,
    },
    "WeightedPodAffinityTerm": {"weight": integer(1, 100)},
}

_ALSO_REQUIRED = {
    "ConfigMapEnvSource": "name",
    "ConfigMapKeySelector": "name",
    "ConfigMapProjection": "name",
    "ConfigMapVolumeSource": "name",
    "Container": "image",
    "PodTemplateSpec": "spec",
    "SecretEnvSource": "name",
    "SecretKeySelector": "name",
    "SecretProjection": "name",
    "SecretVolumeSource": "secretName",
}


@cache
def definitions() -> dict[str, Schema]:
    types: dict[str, Schema] = json.loads(Path(__file__).with_name("kubernetes.json").read_bytes())
    for name, fields in _ALLOWED.items():
        for field, allowed in fields.items():
            types[name]["properties"][field] |= allowed
    for name, field in _ALSO_REQUIRED.items():
        types[name]["required"].append(field)
    types["Quantity"] = {
        "type": ["string", "integer"],
        "minimum": 0,
        "format": "quantity",
        "description": "a quantity that is not negative, such as 2, 500m, 512Mi or 8Gi",
    }
    return types
