"""The kinds of Kubeflow's training operator. They differ in roles, variables and success."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.kinds import Kind, choose_backend, kubeflow
from jobsvc.specs.kinds.training_advice import advise_on_replica, advise_on_variables
from jobsvc.specs.metadata import check_switch, own_metadata
from jobsvc.specs.names import check_host_names
from jobsvc.specs.plan import Plan, Quorum, Reaction, Role
from jobsvc.specs.pods import Template, add_env, entries, find_container
from jobsvc.specs.pods.network import job_domain, wait_for_host
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import Schema, record
from jobsvc.specs.status.verdict import Verdict
from jobsvc.specs.target import SERVICE, Backend, Target
from jobsvc.specs.trees import json_size

WAIT_ANNOTATION = PREFIX + "wait-for-master"
CONTROLLER = "kubeflow.org/training-operator"
# Of all the pods together. In some kinds, each pod's variables list every other pod.
MAX_VARIABLE_BYTES = 64 * 1024 * 1024


def common_fields(specs_key: str, roles: str) -> dict[str, Schema]:
    """Narrower than in the CRDs, which take any number and any word."""
    return {
        specs_key: kubeflow.REPLICA_SPECS | {"description": f"a mapping with {roles}"},
        "runPolicy": record(kubeflow.RUN_POLICY_FIELDS),
    }


def named_port(replica: Json, container_name: str, port_name: str) -> int:
    _, container = find_container(replica["template"], container_name)
    return next(int(port["containerPort"]) for port in container["ports"] if port.get("name") == port_name)


def count_pods(specs: Json) -> int:
    return sum(replica["replicas"] for replica in specs.values())


class TrainingKind(Kind):
    annotations: Sequence[str] = (WAIT_ANNOTATION, kubeflow.RESTART_ALL_ANNOTATION)
    name_labels: Sequence[str] = (kubeflow.LABEL_PREFIX + "job-name",)

    specs_key: str
    # The first of these that a job has leads it.
    roles: tuple[str, ...]
    # Those that have exactly one pod.
    single_roles: tuple[str, ...] = ()
    container: str
    port_name: str
    default_port: int
    restart_policy = "Never"

    @abstractmethod
    def environment(self, manifest: Json, role: str, index: int) -> Mapping[str, str | Json]:
        """What the operator adds to a pod's containers: values, or for `valueFrom` mappings."""

    def meeting_point(self, manifest: Json) -> str | None:
        """The replica, such as master-0, whose name the others must be able to resolve before they start."""
        return None

    def success(self, manifest: Json, lead: Role) -> Quorum:
        return Quorum(lead.replicas, lead.name)

    def reactions(self, manifest: Json, role: str) -> tuple[Reaction, ...]:
        return tuple(kubeflow.failure_reactions(self.specs(manifest)[role]["restartPolicy"]))

    def is_master(self, manifest: Json, role: str, index: int) -> bool:
        return index == 0 and role == self.lead(manifest)

    def containers_with_environment(self, pod_spec: Json) -> list[Json]:
        return list(pod_spec["containers"])

    def most_replicas(self, manifest: Json, role: str) -> int:
        return int(self.specs(manifest)[role]["replicas"])

    @property
    def specs_path(self) -> FieldPath:
        return SPEC / self.specs_key

    def specs(self, manifest: Json) -> Json:
        specs: Json = manifest["spec"][self.specs_key]
        return specs

    def lead(self, manifest: Json) -> str | None:
        return next((role for role in self.roles if role in self.specs(manifest)), None)

    def port(self, manifest: Json, role: str) -> int:
        return named_port(self.specs(manifest)[role], self.container, self.port_name)

    def default(self, manifest: Json, target: Target, report: Report) -> None:
        specs = self.specs(manifest)
        kubeflow.fold_role_names(specs, self.roles, self.specs_path, report)
        kubeflow.default_run_policy(manifest["spec"], target, report)
        for role, replica in specs.items():
            path = self.specs_path / role
            report.default(replica, path / "replicas", 1)
            report.default(replica, path / "restartPolicy", self.restart_policy)
            if replica["template"]["spec"]["containers"]:
                self._default_port(replica["template"], path / "template", report)

    def _default_port(self, template: Json, path: FieldPath, report: Report) -> None:
        index, container = find_container(template, self.container)
        ports = container.setdefault("ports", [])
        if not any(port.get("name") == self.port_name for port in ports):
            field = path / "spec" / "containers" / index / "ports" / len(ports)
            ports.append({"name": self.port_name, "containerPort": self.default_port})
            report.change(field, "defaulted", f"added the port {self.port_name}, {self.default_port}")

    def templates(self, manifest: Json) -> list[Template]:
        return kubeflow.replica_templates(self.specs(manifest), self.specs_path)

    def validate(self, manifest: Json, target: Target, report: Report) -> None:
        specs = self.specs(manifest)
        if not specs:
            report.error(self.specs_path, "required", f"needs a {' or a '.join(self.roles)}")
        kubeflow.check_role_names(specs, self.roles, self.specs_path, report)
        kubeflow.check_run_policy(manifest["spec"], self.specs_key, CONTROLLER, report)
        for role, replica in specs.items():
            self._check_count(manifest, role, report)
            self._check_container(replica, self.specs_path / role / "template" / "spec", report)
        known = [role for role in reversed(self.roles) if role in specs]
        suffixes = [f"-{role.lower()}-{max(self.most_replicas(manifest, role) - 1, 0)}" for role in known]
        check_host_names(manifest["metadata"]["name"], max(suffixes, key=len, default=""), report)
        check_switch(manifest["metadata"], WAIT_ANNOTATION, report)
        kubeflow.check_restart_all(manifest, self.specs_key, report)

    def may_be_empty(self, manifest: Json, role: str) -> bool:
        return role != self.lead(manifest)

    def _check_count(self, manifest: Json, role: str, report: Report) -> None:
        path, replicas = self.specs_path / role / "replicas", self.specs(manifest)[role]["replicas"]
        if role in self.single_roles and replicas != 1:
            report.error(path, "invalid_value", "must be 1; further nodes are Workers")
        elif replicas < 1 and not self.may_be_empty(manifest, role):
            report.error(path, "too_small", "must be at least 1; for none, leave the role out")

    def _check_container(self, replica: Json, path: FieldPath, report: Report) -> None:
        containers = entries(replica["template"]["spec"], "containers", path)
        names = {at / "name": container["name"] for at, container in containers}
        if self.container not in names.values() and report.intact(*names):
            message = f"one container must be named {self.container}; rename the one that trains"
            report.error(path / "containers", "missing_container", message)

    def backend(self, manifest: Json, target: Target) -> Backend:
        return choose_backend(self.resources[0], target)

    def plan(self, manifest: Json, target: Target) -> Plan:
        specs, backend = self.specs(manifest), self.backend(manifest, target)
        roles = tuple(
            self.role(manifest, role, target) for role in self.roles if specs.get(role, {}).get("replicas")
        )
        return Plan(
            name=manifest["metadata"]["name"],
            metadata=own_metadata(manifest),
            target=target,
            backend=backend,
            owner=self.resources[0] if backend is Backend.OPERATOR else SERVICE,
            roles=roles,
            run=kubeflow.plan_run_policy(manifest),
            gang=kubeflow.plan_gang(manifest, count_pods(specs)),
            pods_work_together=True,
            succeeds_when=self.success(manifest, roles[0]),
        )

    def role(self, manifest: Json, role: str, target: Target) -> Role:
        replica = self.specs(manifest)[role]
        return Role(
            name=role.lower(),
            title=role,
            path=self.specs_path / role / "template",
            template=replica["template"],
            replicas=replica["replicas"],
            main_container=self.container,
            complete_pod=partial(self._complete_pod, manifest, role, target),
            reactions=self.reactions(manifest, role),
        )

    def _complete_pod(self, manifest: Json, role: str, target: Target, pod: Json, index: int) -> None:
        name = manifest["metadata"]["name"]
        labels = {
            "job-name": name,
            "operator-name": f"{self.name.lower()}-controller",
            "replica-type": role.lower(),
            "replica-index": str(index),
        }
        if self.is_master(manifest, role, index):
            labels["job-role"] = "master"
        kubeflow.complete_pod(pod, labels, self.specs(manifest)[role]["restartPolicy"])
        variables = self.environment(manifest, role, index)
        for container in self.containers_with_environment(pod["spec"]):
            add_env(container, variables)
        waits = manifest["metadata"].get("annotations", {}).get(WAIT_ANNOTATION) != "false"
        if waits and (host := self.meeting_point(manifest)) and host != f"{role.lower()}-{index}":
            address = f"{name}-{host}.{job_domain(name, target)}"
            wait_for_host(pod, address, "wait-for-master", like=self.container)

    def advise(self, manifest: Json, plan: Plan, report: Report) -> None:
        keys = {role.lower(): role for role in self.roles}
        for role in plan.roles:
            key = keys[role.name]
            advise_on_replica(self.specs(manifest)[key], self.specs_path / key, role, plan, report)
            told = self.containers_with_environment(role.template["spec"])
            variables = self.environment(manifest, key, role.replicas - 1)
            advise_on_variables(role, told, variables, report)
            if json_size(variables) * plan.replicas > MAX_VARIABLE_BYTES:
                limit = f"{MAX_VARIABLE_BYTES >> 20} MiB"
                message = f"has too many pods: the variables that list them may be at most {limit} in all"
                report.error(self.specs_path, "too_large", message)

    def operator_object(self, manifest: Json, plan: Plan) -> Json:
        kubeflow.leave_run_policy_to_us(manifest["spec"])
        specs = self.specs(manifest)
        for role in [role for role in specs if not specs[role]["replicas"]]:
            del specs[role]
        for template in self.templates(manifest):
            # The CRD refuses a port number twice. The operator adds this one again, in its own memory.
            ports = find_container(template.body, self.container)[1]["ports"]
            same = [port for port in ports if port["containerPort"] == self.default_port]
            if len(same) > 1 and same[-1].get("name") == self.port_name:
                ports.remove(same[-1])
        return manifest

    def read_status(self, obj: Json) -> Verdict:
        return kubeflow.read_conditions(obj)

    def sample(self, metadata: Json, pod_spec: Json) -> list[Json]:
        (container,) = pod_spec["containers"]
        template = {"spec": pod_spec | {"containers": [container | {"name": self.container}]}}
        counts = {"Master": 1, "Worker": 1} if self.single_roles == ("Master",) else {"Worker": 2}
        specs = {
            role: {"replicas": count, "restartPolicy": "Never", "template": template}
            for role, count in counts.items()
        }
        return [self.resources[0].new(metadata, {self.specs_key: specs})]
