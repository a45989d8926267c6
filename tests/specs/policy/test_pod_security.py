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
from tests.manifests import elastic_job, pytorch_job
from tests.specs.builders import IDENTITY, OPERATOR, PODS, check, edited, found
from tests.specs.policy.jobs import (
    KINDS,
    assert_accepted_everywhere,
    assert_refused_everywhere,
    errors,
    template,
    variants,
)

POD, OWN = "spec.securityContext", "EACH.securityContext"
SIDECAR = "spec.initContainers[1]"
HANDLERS = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop")
# Inline volumes have a rule of their own, beyond Pod Security.
ANY_VOLUME = {"allowed_volume_types": ["*"]}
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
    assert_accepted_everywhere(edits, **ANY_VOLUME)


@cases(RESTRICTED)
def test_what_every_level_accepts(edits, field):
    assert_accepted_everywhere(edits, pod_security="restricted", **ANY_VOLUME)


EXCEPTIONS = {
    "capability": ({"allowed_capabilities": ["IPC_LOCK"]}, {f"{OWN}.capabilities.add": ["IPC_LOCK"]}),
    "path": ({"allowed_host_paths": ["/mnt/sets"]}, volume(hostPath={"path": "/mnt/sets/"})[0]),
    "IPC": ({"allowed_host_namespaces": ["hostIPC"]}, {"spec.hostIPC": True}),
    "network": (
        {"allowed_host_namespaces": ["hostNetwork"]},
        {"spec.hostNetwork": True, "EACH.ports": [{"containerPort": 80, "hostPort": 80}]},
    ),
}


@pytest.mark.parametrize("level", ["baseline", "restricted"])
@pytest.mark.parametrize(("terms", "edits"), EXCEPTIONS.values(), ids=EXCEPTIONS)
def test_an_exception_allows_one_thing_and_nothing_else(level, terms, edits):
    assert_accepted_everywhere(edits, pod_security=level, **terms)
    assert Policy(pod_security=level, **terms).label_level == "privileged"

    (listed,) = next(iter(terms.values()))
    for other, field in BELOW_BASELINE:
        placed, at = next(variants(other, field))
        refused = errors(KINDS["batch"].job(placed), pod_security=level, **terms)
        assert ((f"spec.template.{at}", "pod_security") in refused) is (listed not in str(other)), other


@pytest.mark.parametrize("path", ["/mnt", "/mnt/sets/a", "/mnt/sets2"])
def test_a_host_path_is_allowed_only_as_it_is_listed(path):
    job = KINDS["batch"].job(volume(hostPath={"path": path})[0])
    assert errors(job, allowed_host_paths=["/mnt/sets"]) == [
        ("spec.template.spec.volumes[0].hostPath", "pod_security")
    ]


@pytest.mark.parametrize("target", [PODS, OPERATOR], ids=["pods", "operator"])
@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_the_hosts_shared_memory_becomes_the_pods_own_unless_it_is_allowed(kind, target):
    job = kind.job(volume(hostPath={"path": "/dev/shm/"})[0])

    checked = check(job, target, policy=Policy())

    objects = str(render_job(checked.manifest, checked.plan, IDENTITY).objects())
    assert "hostPath" not in objects
    assert str({"name": "data", "emptyDir": {"medium": "Memory"}}) in objects
    assert "shared_memory" in [change.code for change in checked.changes]
    assert "hostPath" in str(check(job, target, policy=Policy(allowed_host_paths=["/dev/shm"])).plan.roles)


@pytest.mark.parametrize("terms", [{"pod_security": "restricted"}, {"namespace_security": "restricted"}])
def test_a_restricted_tenants_workers_are_not_left_to_the_operators_init_container(terms):
    def backend(job, policy):
        return check(job, policy.narrow(OPERATOR), policy=policy).plan.backend

    assert backend(pytorch_job(workers=1), Policy(**terms)) == "pods"
    assert backend(pytorch_job(), Policy(**terms)) == backend(elastic_job(), Policy(**terms)) == "operator"
    assert backend(pytorch_job(workers=1), Policy()) == "operator"


def test_an_exception_that_a_namespace_of_another_would_refuse_gives_a_warning():
    policy = Policy(allowed_host_namespaces=["hostPID"], namespace_security="baseline")
    checked = check(KINDS["batch"].job({"spec.hostPID": True}), PODS, policy=policy)
    assert ("spec.template.spec.hostPID", "pod_security") in found(checked.warnings)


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
            checked = check(KINDS["batch"].job(placed), PODS, policy=Policy(pod_security=level, **ANY_VOLUME))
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
