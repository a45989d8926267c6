"""Our Pod Security verdicts, on every kind and beside those of the real API server."""

import pytest

from jobsvc.specs.findings import ROOT
from jobsvc.specs.pods import all_containers
from jobsvc.specs.policy import Policy
from jobsvc.specs.policy.pod_security import APP_ARMOR_ANNOTATION, CAPABILITIES, SELINUX_TYPES, SYSCTLS
from jobsvc.specs.render import render_job
from jobsvc.tenants.namespaces import ENFORCE_LABEL
from sandbox.kube import KubeError
from sandbox.waiting import wait_for
from tests.specs.builders import IDENTITY, PODS, check, edited, found
from tests.specs.policy.jobs import (
    KINDS,
    assert_accepted_everywhere,
    assert_refused_everywhere,
    template,
    variants,
)

POD, OWN = "spec.securityContext", "EACH.securityContext"
SIDECAR = "spec.initContainers[1]"
HANDLERS = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop")
APP_ARMOR = f"{APP_ARMOR_ANNOTATION}fetch"


def setting(path, value, rest=""):
    """One edit, and the field that is then at fault."""
    return {path: value}, path + rest


def in_both(key, value, rest=""):
    return [setting(f"{context}.{key}", value, rest) for context in (POD, OWN)]


def volume(**source):
    return setting("spec.volumes", [{"name": "data", **source}], f"[0].{next(iter(source))}")


BELOW_BASELINE = [
    *(setting(f"spec.{key}", True) for key in ("hostNetwork", "hostPID", "hostIPC")),
    volume(hostPath={"path": "/data"}),
    setting(f"{OWN}.privileged", True),
    setting("EACH.ports", [{"containerPort": 80, "hostPort": 80}], "[0].hostPort"),
    *(setting(f"{OWN}.capabilities.add", ["CHOWN", name], "[1]") for name in ("IPC_LOCK", "NET_RAW", "ALL")),
    *(setting(f"{OWN}.capabilities.add", [name], "[0]") for name in ("SYS_ADMIN", "CAP_CHOWN", "chown")),
    *(
        setting(f"{POD}.sysctls", [{"name": name, "value": "1"}], "[0].name")
        for name in ("net.core.somaxconn", "kernel.msgmax", "net/ipv4/tcp_syncookies")
    ),
    *in_both("seccompProfile.type", "Unconfined"),
    *in_both("appArmorProfile.type", "Unconfined"),
    *in_both("seLinuxOptions.type", "spc_t"),
    *in_both("seLinuxOptions.user", "root"),
    *in_both("seLinuxOptions.role", "system_r"),
    ({"metadata.annotations": {APP_ARMOR: "unconfined"}}, f"metadata.annotations.{APP_ARMOR}"),
    ({f"{OWN}.procMount": "Unmasked", "spec.hostUsers": False}, f"{OWN}.procMount"),
    *(
        setting(f"{container}.{handler}.{action}", {"host": "node.example.com", "port": 80}, ".host")
        for container in ("spec.containers[0]", SIDECAR)
        for handler in HANDLERS
        for action in ("httpGet", "tcpSocket")
    ),
]
ONLY_BASELINE = [
    volume(nfs={"server": "files.example.com", "path": "/"}),
    volume(iscsi={"targetPortal": "disks.example.com", "iqn": "iqn.2020-01.com.example:a", "lun": 0}),
    setting(f"{OWN}.allowPrivilegeEscalation", True),
    *in_both("runAsNonRoot", False),
    *in_both("runAsUser", 0),
    setting(f"{OWN}.capabilities.drop", ["NET_RAW"]),
    *(setting(f"{OWN}.capabilities.add", [name], "[0]") for name in CAPABILITIES if "BIND" not in name),
]
RESTRICTED = [
    ({}, ""),
    setting("spec.hostNetwork", False),
    setting(f"{OWN}.privileged", False),
    setting("EACH.ports", [{"containerPort": 80}]),
    setting(f"{OWN}.capabilities", {"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]}),
    setting(f"{POD}.sysctls", [{"name": name, "value": "1"} for name in SYSCTLS]),
    *(setting(f"{OWN}.seLinuxOptions", {"type": name, "level": "s0"}) for name in SELINUX_TYPES),
    *in_both("seccompProfile", {"type": "Localhost", "localhostProfile": "ours.json"}),
    *in_both("appArmorProfile.type", "RuntimeDefault"),
    *in_both("runAsUser", 1000),
    setting("metadata.annotations", {APP_ARMOR: "localhost/ours"}),
    setting(f"{OWN}.procMount", "Default"),
    setting(f"{SIDECAR}.readinessProbe.httpGet.port", 80),
    volume(emptyDir={}),
    volume(persistentVolumeClaim={"claimName": "data"}),
    volume(csi={"driver": "files.example.com"}),
    volume(projected={"sources": []}),
]


def cases(rows):
    return pytest.mark.parametrize(("edits", "field"), rows, ids=[str(edits)[:90] for edits, _ in rows])


@cases(BELOW_BASELINE)
def test_the_baseline_is_the_default(edits, field):
    assert_refused_everywhere(edits, field, "pod_security")
    assert_accepted_everywhere(edits, pod_security="privileged")


@cases(ONLY_BASELINE)
def test_the_restricted_level_refuses_more(edits, field):
    assert_refused_everywhere(edits, field, "pod_security", pod_security="restricted")
    assert_accepted_everywhere(edits)


@cases(RESTRICTED)
def test_what_every_level_accepts(edits, field):
    assert_accepted_everywhere(edits, pod_security="restricted")


def test_a_windows_host_process_is_refused():
    for edits, field in in_both("windowsOptions.hostProcess", True):
        assert_refused_everywhere(edits, field, "pod_security")


def test_a_stricter_namespace_that_is_not_ours_gives_a_warning():
    policy = Policy(pod_security="privileged", namespace_security="baseline")

    checked = check(KINDS["batch"].job({"spec.hostPID": True}), PODS, policy=policy)

    assert checked.plan
    assert ("spec.template.spec.hostPID", "pod_security") in found(checked.warnings)


@pytest.fixture(scope="module")
def admits(control_plane):
    """Whether the API server takes a pod at a level. Any other refusal is the test's own fault."""
    kube = control_plane.kube
    for level in ("baseline", "restricted"):
        kube.create_namespace(level)
        kube.patch(f"/api/v1/namespaces/{level}", {"metadata": {"labels": {ENFORCE_LABEL: level}}})

    def admits(level, pod):
        pod = edited({"metadata.name": "trial", "metadata.namespace": level}, pod)
        try:
            return bool(kube.create(f"/api/v1/namespaces/{level}/pods", pod, dryRun="All"))
        except KubeError as error:
            if "violates PodSecurity" not in str(error):
                raise
            return False

    for level in ("baseline", "restricted"):
        wait_for(lambda level=level: not admits(level, edited({"spec.hostPID": True}, template())), 60, level)
    return admits


@pytest.mark.parametrize("level", ["baseline", "restricted"])
def test_the_api_server_gives_the_same_verdicts(admits, level):
    verdicts = {}
    for edits, _ in [*BELOW_BASELINE, *ONLY_BASELINE, *RESTRICTED]:
        for placed, _ in variants(edits):
            checked = check(KINDS["batch"].job(placed), PODS, policy=Policy(pod_security=level))
            # With our defaults, so that the server has no reason to refuse but the case's own.
            pod = checked.manifest["spec"]["template"]
            for _, container in all_containers(pod["spec"], ROOT):
                if container.get("securityContext", {}).get("privileged"):
                    container["securityContext"]["allowPrivilegeEscalation"] = True  # Or it is no valid pod.
            verdicts[str(placed)] = (not checked.errors, admits(level, pod))

    assert {case: pair for case, pair in verdicts.items() if pair[0] != pair[1]} == {}
    assert set(verdicts.values()) == {(True, True), (False, False)}


@pytest.mark.parametrize("level", ["baseline", "restricted"])
def test_what_we_add_to_pods_keeps_to_the_level(admits, level):
    plugins = {"spec.plugins": {"ssh": [], "svc": [], "pytorch": ["--master=a", "--worker=b"]}}
    for name, kind in KINDS.items():
        job = kind.job(edits=plugins if name == "volcano" else {})
        checked = check(job, PODS, policy=Policy(pod_security=level))
        rendering = render_job(checked.manifest, checked.plan, IDENTITY)
        pods = [obj for obj in rendering.objects() if obj["kind"] == "Pod"] or rendering.templates.values()

        assert {admits(level, pod) for pod in pods} == {True}, name
