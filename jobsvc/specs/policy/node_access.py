"""What Pod Security leaves open, although the node does it for the pod with the node's own access."""

import json
import posixpath

from jobsvc.specs.pods import Template, entries
from jobsvc.specs.policy.pod_security import RESTRICTED_VOLUMES
from jobsvc.specs.policy.terms import ANY, Level, Policy, permits, refusal
from jobsvc.specs.report import Report, show

SHARED_MEMORY = "/dev/shm"
_NETWORK_ANNOTATIONS = ("k8s.v1.cni.cncf.io/networks", "v1.multus-cni.io/default-network")


def check_node_access(template: Template, policy: Policy, report: Report) -> None:
    spec, path = template.body["spec"], template.path / "spec"
    allowed = policy.allowed_runtime_classes
    if (name := spec.get("runtimeClassName")) and not permits(allowed, name):
        message = refusal(f"the runtime class {show(name)}", allowed)
        report.error(path / "runtimeClassName", "runtime_class_not_allowed", message)
    _check_volume_types(template, policy, report)
    _check_networks(template, policy, report)


def replace_host_shared_memory(template: Template, policy: Policy, report: Report) -> None:
    """Jobs mount the host's only to get more than 64 MiB, which a volume of their own gives as well."""
    if policy.pod_security == Level.PRIVILEGED or SHARED_MEMORY in policy.allowed_host_paths:
        return
    for at, volume in entries(template.body["spec"], "volumes", template.path / "spec"):
        if posixpath.normpath(volume.get("hostPath", {}).get("path", "")) == SHARED_MEMORY:
            del volume["hostPath"]
            volume["emptyDir"] = {"medium": "Memory"}
            message = f"a memory volume of the pod's own takes the place of the host's {SHARED_MEMORY}"
            report.change(at / "emptyDir", "shared_memory", message)


def _check_volume_types(template: Template, policy: Policy, report: Report) -> None:
    allowed, otherwise = policy.allowed_volume_types, "mount a PersistentVolumeClaim"
    for at, volume in entries(template.body["spec"], "volumes", template.path / "spec"):
        # Pod Security judges hostPath, and at the restricted level all the others that it does not list.
        others = volume.keys() - {"name", "hostPath", *RESTRICTED_VOLUMES}
        for source in sorted(others) if policy.pod_security != Level.RESTRICTED else ():
            if not permits(allowed, source):
                message = refusal(f"an inline {source} volume", allowed, otherwise)
                report.error(at / source, "volume_not_allowed", message)
        # Some drivers mount whatever server the pod names, as an nfs volume does.
        if (driver := volume.get("csi", {}).get("driver")) and not permits(allowed, driver):
            message = refusal(f"an inline volume of the driver {show(driver)}", allowed, otherwise)
            report.error(at / "csi" / "driver", "volume_not_allowed", message)


def _check_networks(template: Template, policy: Policy, report: Report) -> None:
    allowed, annotations = policy.allowed_networks, template.body.get("metadata", {}).get("annotations", {})
    for key in _NETWORK_ANNOTATIONS if ANY not in allowed else ():
        if not annotations.get(key):
            continue
        path = template.path / "metadata" / "annotations" / key
        try:
            names = _network_names(annotations[key])
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            message = 'must be names with commas between, or a JSON list such as [{"name": "roce"}]'
            report.error(path, "invalid_value", message)
            continue
        for name in names:
            if name not in allowed:
                report.error(path, "network_not_allowed", refusal(f"the network {show(name)}", allowed))


def _network_names(text: str) -> list[str]:
    """Each as NAME or NAMESPACE/NAME, read as Multus reads them."""
    if not set(text) & set('[{"'):
        return [item.partition("@")[0].strip() for item in text.split(",")]
    # Go matches the keys of JSON in any case, and the last one counts.
    networks = json.loads(text, object_pairs_hook=_as_go_reads)
    return [
        each["namespace"] + "/" + each["name"] if each.get("namespace") else each["name"] for each in networks
    ]


def _as_go_reads(pairs: list[tuple[str, object]]) -> dict[str, object]:
    return {key.casefold(): value for key, value in pairs if value is not None}
