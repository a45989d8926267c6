"""Pod templates that we and the real API server must judge alike. Paths start at the pod's spec."""

from tests.specs.builders import GONE, POD, edited

C = "containers[0]"
LIMITS, REQUESTS = f"{C}.resources.limits", f"{C}.resources.requests"
GPU = "nvidia.com/gpu"
SIDE = {"name": "side", "image": "busybox:1"}
EXEC = {"exec": {"command": ["true"]}}
TERMS = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"


def requiring(**expression):
    return {TERMS: [{"matchExpressions": [{"key": "zone", **expression}]}]}


def from_field(path):
    return {f"{C}.env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": path}}}]}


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
}

ACCEPTED = {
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
