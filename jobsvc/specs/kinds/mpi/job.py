"""A valid MPIJob in terms that are the same for every dialect, and the choice of who runs it."""

from dataclasses import dataclass
from functools import cached_property

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import choose_backend
from jobsvc.specs.kinds.mpi.dialects import (
    KUBEDL,
    LAUNCHER,
    ROLES,
    ROOT_KEYS,
    SPECS_KEY,
    SSH_ANNOTATION,
    V1,
    V1ALPHA1,
    V2BETA1,
    WORKER,
    Dialect,
    dialect_of,
)
from jobsvc.specs.kinds.mpi.v1alpha1 import single_template
from jobsvc.specs.pods import find_container
from jobsvc.specs.resources import container_gpus
from jobsvc.specs.target import Backend, GangScheduler, Target


@dataclass(frozen=True)
class MpiJob:
    manifest: Json
    target: Target

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])

    @property
    def spec(self) -> Json:
        spec: Json = self.manifest["spec"]
        return spec

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.manifest)

    @cached_property
    def roles(self) -> dict[str, Json]:
        """The replica specs that have pods, the launcher first."""
        specs = self.spec[SPECS_KEY]
        return {role: specs[role] for role in ROLES if specs.get(role, {}).get("replicas")}

    @property
    def workers(self) -> int:
        return int(self.roles.get(WORKER, {}).get("replicas", 0))

    @property
    def slots(self) -> int:
        return int(self.spec["slotsPerWorker"])

    @property
    def implementation(self) -> str:
        """In v2beta1's spelling."""
        written = self.spec.get("mpiImplementation") or self.spec.get("mpiDistribution", "OpenMPI")
        return "Intel" if written == "IntelMPI" else str(written)

    @property
    def keys_path(self) -> str:
        return str(self.spec.get("sshAuthMountPath", ROOT_KEYS))

    def container(self, role: str) -> Json:
        return find_container(self.roles[role]["template"], self.spec.get("mainContainer", ""))[1]

    def security(self, role: str) -> Json:
        """The main container's security context, with what it takes from the pod's."""
        pod = self.roles[role]["template"]["spec"]
        return {**pod.get("securityContext", {}), **self.container(role).get("securityContext", {})}

    def is_root(self, role: str) -> bool | None:
        """None where only the image knows."""
        security = self.security(role)
        if "runAsUser" in security:
            return bool(security["runAsUser"] == 0)
        return False if security.get("runAsNonRoot") else None

    @cached_property
    def operator(self) -> Dialect | None:
        """The API that the job is created in, or None for plain pods."""
        # A dialect's own operator needs no sshd, so it comes first where a cluster is known to have it.
        own_first = self.target.served is not None and self._own_operator_will_do()
        for dialect in (self.dialect, V2BETA1) if own_first else (V2BETA1,):
            if choose_backend(dialect.resource, self.target) is Backend.OPERATOR:
                return dialect
        return None

    def _own_operator_will_do(self) -> bool:
        # The old operators give the launcher a token that may exec into pods.
        launcher = self.roles[LAUNCHER]["template"]["spec"]
        if not self.target.allow_tokens or launcher.get("automountServiceAccountToken") is False:
            return False
        scheduler = self.target.gang_scheduler
        if self.dialect is V1ALPHA1:
            # One template for both roles cannot tell a gang scheduler which is which.
            return scheduler == GangScheduler.NONE and single_template(self.spec) is not None
        # Kueue manages only these two.
        return scheduler != GangScheduler.KUEUE or self.dialect in (V1, V2BETA1)

    @property
    def uses_ssh(self) -> bool:
        return self.operator in (None, V2BETA1)

    @property
    def we_set_up_ssh(self) -> bool:
        """As opposed to the image, which mpi-operator expects to bring the settings for ssh and sshd."""
        asked = self.manifest["metadata"].get("annotations", {}).get(SSH_ANNOTATION)
        by_default = self.operator is None or self.dialect is not V2BETA1
        return self.uses_ssh and (asked == "true" if asked else by_default)

    @property
    def launcher_works(self) -> bool:
        """Whether the launcher heads the hostfile."""
        if self.operator is KUBEDL:
            return True
        if self.dialect in (V1, KUBEDL):
            return container_gpus(self.container(LAUNCHER)) > 0
        return bool(self.spec.get("runLauncherAsWorker"))

    @property
    def launcher_waits(self) -> bool:
        """Whether the launcher's pod is created only once the workers are ready."""
        if not self.workers:
            return False
        asked = self.spec.get("launcherCreationPolicy") == "WaitForWorkersReady"
        if self.operator is None:
            # A launcher that works has GPUs to be placed with the others'.
            return asked or not self.launcher_works
        return asked

    @property
    def hosts(self) -> list[str]:
        pods = ["launcher"] * self.launcher_works + [f"worker-{index}" for index in range(self.workers)]
        return [self.host(pod) for pod in pods]

    def host(self, pod: str) -> str:
        return f"{self.name}-{pod}.{self.name}.{self.target.namespace}.svc"

    @property
    def run_policy(self) -> Json:
        """In Kubeflow's spelling."""
        policy = dict(self.spec["runPolicy"])
        if self.dialect is KUBEDL and "schedulingPolicy" in policy:
            policy["schedulingPolicy"] = {
                key.removesuffix("Name"): value
                for key, value in policy["schedulingPolicy"].items()
                if key != "priority"
            }
        return policy
