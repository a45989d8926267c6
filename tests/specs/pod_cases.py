"""Pod templates that we and the real API server must judge alike. Paths start at the pod's spec."""

from tests.specs.builders import GONE, POD, edited

C = "containers[0]"
LIMITS, REQUESTS = f"{C}.resources.limits", f"{C}.resources.requests"
GPU = "nvidia.com/gpu"
SIDE = {"name": "side", "image": "busybox:1"}
EXEC = {"exec": {"command": ["true"]}}
SCRATCH = "volumes[1].ephemeral.volumeClaimTemplate.spec"
SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
TERMS = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"


def requiring(**expression):
    return {TERMS: [{"matchExpressions": [{"key": "zone", **expression}]}]}


def from_field(path):
    return {f"{C}.env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": path}}}]}


def by_field(key, *values):
    return {TERMS: [{"matchFields": [{"key": key, "operator": "In", "values": list(values)}]}]}


def scratch(**claim):
    return {"volumes[1]": {"name": "a", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}}


def downward(**item):
    return {"volumes[1]": {"name": "a", "downwardAPI": {"items": [{"path": "a", **item}]}}}


def projected(*sources):
    return {"volumes[1]": {"name": "a", "projected": {"sources": list(sources)}}}


def job_with(edits):
    return edited({f"{POD}.{path}": value for path, value in edits.items()})


VALUES = f"{TERMS}[0].matchExpressions[0].values"

# The edits, the one field that is reported, and the code.
REFUSED = {
    "unknown-key": ({"host_network": True}, "host_network", "unknown_field"),
    "no-containers": ({"containers": []}, "containers", "required"),
    "no-image": ({f"{C}.image": GONE}, f"{C}.image", "required"),
    "null-image": ({f"{C}.image": None}, f"{C}.image", "required"),
    "command-as-text": ({f"{C}.command": "python a.py"}, f"{C}.command", "wrong_type"),
    "number-as-argument": ({f"{C}.args": ["--lr", 0.1]}, f"{C}.args[1]", "wrong_type"),
    "number-as-env": ({f"{C}.env": [{"name": "A", "value": 1}]}, f"{C}.env[0].value", "wrong_type"),
    "env-name": ({f"{C}.env": [{"name": "A=1"}]}, f"{C}.env[0].name", "invalid_value"),
    "env-twice": (
        {f"{C}.env": [{"name": "A", "value": "1", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]},
        f"{C}.env[0].valueFrom",
        "conflict",
    ),
    "env-no-source": ({f"{C}.env": [{"name": "A", "valueFrom": {}}]}, f"{C}.env[0].valueFrom", "required"),
    "env-field": (from_field("spec.ip"), f"{C}.env[0].valueFrom.fieldRef.fieldPath", "invalid_value"),
    "env-labels": (
        from_field("metadata.labels"),
        f"{C}.env[0].valueFrom.fieldRef.fieldPath",
        "invalid_value",
    ),
    "env-from-nothing": ({f"{C}.envFrom": [{"prefix": "A"}]}, f"{C}.envFrom[0]", "required"),
    "pull-policy": ({f"{C}.imagePullPolicy": "always"}, f"{C}.imagePullPolicy", "invalid_value"),
    "container-name": ({"containers[1]": SIDE | {"name": "My_Side"}}, "containers[1].name", "invalid_value"),
    "same-name": ({"initContainers": [SIDE | {"name": "pytorch"}]}, f"{C}.name", "duplicate"),
    "port-range": ({f"{C}.ports": [{"containerPort": 70000}]}, f"{C}.ports[0].containerPort", "too_large"),
    "port-name": (
        {f"{C}.ports": [{"containerPort": 1, "name": "a" * 16}]},
        f"{C}.ports[0].name",
        "invalid_value",
    ),
    "port-twice": (
        {f"{C}.ports": [{"containerPort": 1, "name": "a"}] * 2},
        f"{C}.ports[1].name",
        "duplicate",
    ),
    "host-port": (
        {"hostNetwork": True, f"{C}.ports": [{"containerPort": 1, "hostPort": 2}]},
        f"{C}.ports[0].hostPort",
        "conflict",
    ),
    "quantity": ({f"{LIMITS}.memory": "8GB"}, f"{LIMITS}.memory", "invalid_value"),
    "negative": ({f"{LIMITS}.cpu": -1}, f"{LIMITS}.cpu", "too_small"),
    "negative-fraction": ({f"{LIMITS}.cpu": -0.5}, f"{LIMITS}.cpu", "wrong_type"),
    "above-limit": ({f"{REQUESTS}.cpu": "4001m"}, f"{REQUESTS}.cpu", "above_limit"),
    "bare-gpu": ({f"{LIMITS}.gpu": 1}, f"{LIMITS}.gpu", "unknown_resource"),
    "half-gpu": ({LIMITS: {GPU: 0.5}}, f"{LIMITS}.{GPU}", "fractional"),
    "gpu-without-limit": ({f"{C}.resources": {"requests": {GPU: 1}}}, f"{LIMITS}.{GPU}", "required"),
    "gpu-differs": ({REQUESTS: {GPU: 1}}, f"{REQUESTS}.{GPU}", "conflict"),
    "hugepages-alone": ({LIMITS: {"hugepages-2Mi": "2Mi"}}, f"{C}.resources", "required"),
    "pod-gpu": ({"resources.limits": {GPU: 2}}, f"resources.limits.{GPU}", "forbidden"),
    "pod-too-small": ({"resources.requests.cpu": 1}, "resources.requests.cpu", "too_small"),
    "claim": (
        {f"{C}.resources.claims": [{"name": "a"}]},
        f"{C}.resources.claims[0].name",
        "unknown_reference",
    ),
    "no-volume": ({"volumes": GONE}, f"{C}.volumeMounts[0].name", "unknown_reference"),
    "same-volume": ({"volumes[1]": {"name": "shm"}}, "volumes[1].name", "duplicate"),
    "two-sources": ({"volumes[0].hostPath": {"path": "/a"}}, "volumes[0].hostPath", "conflict"),
    "same-mount": (
        {f"{C}.volumeMounts[1]": {"name": "shm", "mountPath": "/dev/shm"}},
        f"{C}.volumeMounts[1].mountPath",
        "duplicate",
    ),
    "sub-path": ({f"{C}.volumeMounts[0].subPath": "../a"}, f"{C}.volumeMounts[0].subPath", "invalid_value"),
    "decimal-mode": (
        {"volumes[1]": {"name": "a", "secret": {"secretName": "a", "defaultMode": 755}}},
        "volumes[1].secret.defaultMode",
        "too_large",
    ),
    "secret-name": ({"volumes[1]": {"name": "a", "secret": {}}}, "volumes[1].secret.secretName", "required"),
    "empty-probe": ({f"{C}.livenessProbe": {}}, f"{C}.livenessProbe", "required"),
    "probe-threshold": (
        {f"{C}.livenessProbe": EXEC | {"successThreshold": 2}},
        f"{C}.livenessProbe.successThreshold",
        "invalid_value",
    ),
    "init-probe": (
        {"initContainers": [SIDE | {"livenessProbe": EXEC}]},
        "initContainers[0].livenessProbe",
        "forbidden",
    ),
    "privileged": (
        {f"{C}.securityContext": {"privileged": True, "allowPrivilegeEscalation": False}},
        f"{C}.securityContext.allowPrivilegeEscalation",
        "conflict",
    ),
    "seccomp": (
        {"securityContext.seccompProfile.type": "Localhost"},
        "securityContext.seccompProfile.localhostProfile",
        "conflict",
    ),
    "user": ({"securityContext.runAsUser": -1}, "securityContext.runAsUser", "too_small"),
    "selector-value": ({"nodeSelector.gpu": "A100 80GB"}, "nodeSelector.gpu", "invalid_value"),
    "selector-key": ({"nodeSelector": {"a b": "c"}}, "nodeSelector.a b", "invalid_key"),
    "exists-value": (
        {"tolerations": [{"key": "a", "operator": "Exists", "value": "b"}]},
        "tolerations[0].value",
        "conflict",
    ),
    "no-key": ({"tolerations": [{"value": "b"}]}, "tolerations[0].operator", "invalid_value"),
    "seconds": (
        {"tolerations": [{"key": "a", "tolerationSeconds": 1}]},
        "tolerations[0].effect",
        "invalid_value",
    ),
    "in-nothing": (requiring(operator="In"), VALUES, "required"),
    "exists-in": (requiring(operator="Exists", values=["a"]), VALUES, "conflict"),
    "no-nameserver": ({"dnsPolicy": "None"}, "dnsConfig.nameservers", "required"),
    "host-alias": ({"hostAliases": [{"ip": "a"}]}, "hostAliases[0].ip", "invalid_value"),
    "ephemeral": ({"ephemeralContainers": [SIDE]}, "ephemeralContainers", "forbidden"),
    "two-pid-spaces": ({"hostPID": True, "shareProcessNamespace": True}, "shareProcessNamespace", "conflict"),
    "pages-as-bytes": ({f"{LIMITS}.hugepages-2Mi": 512}, f"{LIMITS}.hugepages-2Mi", "invalid_value"),
    "page-size": ({f"{LIMITS}.hugepages-2MB": "2Mi"}, f"{LIMITS}.hugepages-2MB", "unknown_resource"),
    "host-port-twice": (
        {
            "hostNetwork": True,
            f"{C}.ports": [{"containerPort": 1}],
            "containers[1]": SIDE | {"ports": [{"containerPort": 1}]},
        },
        "containers[1].ports[0].containerPort",
        "duplicate",
    ),
    "divisor": (
        {
            f"{C}.env": [
                {"name": "A", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu", "divisor": 2}}}
            ]
        },
        f"{C}.env[0].valueFrom.resourceFieldRef.divisor",
        "invalid_value",
    ),
    "folder-as-device": (
        {
            "volumes[1]": {"name": "a", "emptyDir": {}},
            f"{C}.volumeDevices": [{"name": "a", "devicePath": "/dev/a"}],
        },
        f"{C}.volumeDevices[0].name",
        "invalid_value",
    ),
    "recursive": (
        {f"{C}.volumeMounts[0].recursiveReadOnly": "Enabled"},
        f"{C}.volumeMounts[0].recursiveReadOnly",
        "conflict",
    ),
    "readiness-grace": (
        {f"{C}.readinessProbe": EXEC | {"terminationGracePeriodSeconds": 1}},
        f"{C}.readinessProbe.terminationGracePeriodSeconds",
        "forbidden",
    ),
    "sys-admin": (
        {
            f"{C}.securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"add": ["CAP_SYS_ADMIN"]},
            }
        },
        f"{C}.securityContext.allowPrivilegeEscalation",
        "conflict",
    ),
    "unmasked": (
        {f"{C}.securityContext.procMount": "Unmasked"},
        f"{C}.securityContext.procMount",
        "conflict",
    ),
    "claim-without-mode": (
        scratch(resources={"requests": {"storage": "1Gi"}}),
        f"{SCRATCH}.accessModes",
        "required",
    ),
    "claim-without-size": (
        scratch(accessModes=["ReadWriteOnce"]),
        f"{SCRATCH}.resources.requests.storage",
        "required",
    ),
    "address-as-file": (
        downward(fieldRef={"fieldPath": "status.podIP"}),
        "volumes[1].downwardAPI.items[0].fieldRef.fieldPath",
        "invalid_value",
    ),
    "whose-limit": (
        downward(resourceFieldRef={"resource": "limits.cpu"}),
        "volumes[1].downwardAPI.items[0].resourceFieldRef.containerName",
        "required",
    ),
    "brief-token": (
        projected({"serviceAccountToken": {"path": "t", "expirationSeconds": 60}}),
        "volumes[1].projected.sources[0].serviceAccountToken.expirationSeconds",
        "too_small",
    ),
    "projected-twice": (
        projected(*[{"secret": {"name": "s", "items": [{"key": "k", "path": "a"}]}}] * 2),
        "volumes[1].projected.sources[1].secret.items[0].path",
        "duplicate",
    ),
    "own-users": ({"hostUsers": False, "hostIPC": True}, "hostIPC", "conflict"),
    "gated-on-a-node": ({"nodeName": "a", "schedulingGates": [{"name": "a"}]}, "nodeName", "conflict"),
    "sysctl": (
        {"securityContext.sysctls": [{"name": "A b", "value": "1"}]},
        "securityContext.sysctls[0].name",
        "invalid_value",
    ),
    "nodes-sysctl": (
        {"hostNetwork": True, "securityContext.sysctls": [{"name": "net.core.somaxconn", "value": "1"}]},
        "securityContext.sysctls[0].name",
        "conflict",
    ),
    "search": ({"dnsConfig.searches": ["A b"]}, "dnsConfig.searches[0]", "invalid_value"),
    "spread-twice": (
        {"topologySpreadConstraints": [SPREAD] * 2},
        "topologySpreadConstraints[1].topologyKey",
        "duplicate",
    ),
    "domains": (
        {"topologySpreadConstraints": [SPREAD | {"minDomains": 2}]},
        "topologySpreadConstraints[0].minDomains",
        "conflict",
    ),
    "keys-alone": (
        {"topologySpreadConstraints": [SPREAD | {"matchLabelKeys": ["a"]}]},
        "topologySpreadConstraints[0].labelSelector",
        "required",
    ),
    "label-as-field": (by_field("zone", "a"), f"{TERMS}[0].matchFields[0].key", "invalid_value"),
    "two-node-names": (
        by_field("metadata.name", "a", "b"),
        f"{TERMS}[0].matchFields[0].values",
        "invalid_value",
    ),
    "affinity-value": (requiring(operator="In", values=["A100 80GB"]), f"{VALUES}[0]", "invalid_value"),
}

ACCEPTED = {
    "huge-pages": {f"{LIMITS}.hugepages-2Mi": "5120Mi"},
    "scratch": scratch(accessModes=["ReadWriteOnce"], resources={"requests": {"storage": "1Gi"}}),
    "one-node-name": by_field("metadata.name", "a"),
    "labels-as-file": downward(fieldRef={"fieldPath": "metadata.labels"}),
    "nulls-and-blanks": {
        "tolerations": None,
        "affinity": None,
        f"{C}.imagePullPolicy": "",
        f"{C}.args": None,
    },
    "null-source": {"volumes[1]": {"name": "a", "emptyDir": None}},
    "fraction": {f"{REQUESTS}.cpu": 0.5},
    "same-amount-spelt-otherwise": {f"{REQUESTS}.memory": "8192Mi"},
    "millibytes-from-the-server": {f"{REQUESTS}.memory": "1181116006400m"},
    "digest": {f"{C}.image": "localhost:5000/a_b/c--d:V1.0@sha256:" + "a" * 64},
    "sidecar": {"initContainers": [SIDE | {"restartPolicy": "Always", "readinessProbe": EXEC}]},
    "one-label": from_field("metadata.labels['a']"),
    "odd-env-name": {f"{C}.env": [{"name": "1.a-b", "value": ""}]},
    "pod-resources": {"resources.limits": {"cpu": 8, "memory": "16Gi"}},
    "tolerate-all": {"tolerations": [{"operator": "Exists"}]},
    "affinity": requiring(operator="Gt", values=["3"]),
    "default-port-by-another-name": {f"{C}.ports": [{"name": "ddp", "containerPort": 23456}]},
    "host-network": {"hostNetwork": True},
    "own-dns": {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["10.0.0.1"], "searches": ["a.b"]}},
    "name-of-our-waiter": {"initContainers": [SIDE | {"name": "wait-for-master"}]},
}
