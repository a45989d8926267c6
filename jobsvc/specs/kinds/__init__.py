"""The kinds of job. A module or package here that has a `KIND` is one; nothing else lists them."""

import importlib
import pkgutil
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Protocol

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.forms import Form
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import Template
from jobsvc.specs.report import Report, show
from jobsvc.specs.schemas import Schema
from jobsvc.specs.status.verdict import Verdict
from jobsvc.specs.target import Backend, Resource, Target

# Findings about a job's definition go under this key.
DEFINITIONS = "runtime"


class Reference(NamedTuple):
    """Names a definition: an object that a job is made from, in its file or in the cluster."""

    resource: Resource
    name: str

    @property
    def namespaced(self) -> bool:
        return not self.resource.kind.startswith("Cluster")


class SharedClaim(NamedTuple):
    path: FieldPath  # Of `spec`. Any metadata stands beside it.
    spec: Json
    metadata: Json


class Kind(Protocol):
    """What the pipeline, rendering and the workers ask of a kind of job.

    `default`, `templates` and `validate` also see manifests with errors. Their types are right and their
    required fields exist, but a refused value is gone or empty (a list of containers, say): see
    `Report.intact`. A stored manifest loses the order of its keys, so nothing may depend on that.
    """

    # Tells the kinds apart where `kind` does not: Job and VolcanoJob.
    name: str
    # Every apiVersion that is accepted, and that the job may be created as.
    resources: Sequence[Resource]
    forms: Sequence[Form] = ()
    # The `jobsvc/` annotations that this kind reads.
    annotations: Sequence[str] = ()
    # The labels by which its controller, and the Services that it makes, find the pods of a job's name.
    name_labels: Sequence[str] = ()
    # A kind that has these is expanded into another, and no object of its own is ever created.
    definition_resources: Sequence[Resource] = ()

    def spec_schema(self, api_version: str) -> Schema:
        """Of the manifest's `spec`. Asked once for each version."""

    def references(self, document: Json) -> list[Reference]:
        """The definitions that a document of any shape names."""
        return []

    def container_settings(self, document: Json) -> list[Json]:
        """Where a document that has no containers of its own takes their `env` and `envFrom`."""
        return []

    def expand(self, manifest: Json, definitions: Sequence[Json], report: Report) -> None:
        """Makes a manifest and its definitions into one of another kind, in place, before it is defaulted."""
        return

    def default(self, manifest: Json, target: Target, report: Report) -> None:
        """Converts legacy fields and sets what is unset, in place. A second run changes nothing.

        The result is stored and planned under later targets, so it must not follow the backend or the gang
        scheduler.
        """

    def templates(self, manifest: Json) -> list[Template]:
        """The pod templates of a defaulted manifest, or of what `operator_object` made of one."""

    def validate(self, manifest: Json, target: Target, report: Report) -> None:
        """The kind's own rules, derived names among them. Pod templates and metadata are checked for it."""

    def plan(self, manifest: Json, target: Target) -> Plan:
        """Of a valid manifest, which it leaves unchanged. Chooses the backend and the owner's resource."""

    def advise(self, manifest: Json, plan: Plan, report: Report) -> None:
        """Warns of what is legal but unwise, and reports what the chosen backend cannot honour."""

    def operator_object(self, manifest: Json, plan: Plan) -> Json:
        """What the `operator` backend creates, less our labels. The manifest is a copy and may be reused."""

    def read_status(self, obj: Json) -> Verdict:
        """What the controller says about an object of one of `resources`."""

    def shared_claims(self, manifest: Json) -> list[SharedClaim]:
        """The claims that are made once for the whole job."""
        return []

    def sample(self, metadata: Json, pod_spec: Json) -> list[Json]:
        """For a kind with no short form: a file in which two such pods run, and fail at the first crash."""
        return []


def choose_backend(resource: Resource, target: Target) -> Backend:
    return Backend.OPERATOR if target.serves(resource) and not target.prefer_pods else Backend.PODS


def check_managed_by(holder: Json, path: FieldPath, controller: str, report: Report) -> None:
    """`path` is the holder's."""
    if (named := holder.get("managedBy", controller)) not in (controller, ""):
        message = f"must be {controller} or be left out: we cannot follow a job that {show(named)} runs"
        report.error(path / "managedBy", "unsupported", message)


@cache
def all_kinds() -> tuple[Kind, ...]:
    modules = (
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    )
    return tuple(module.KIND for module in modules if hasattr(module, "KIND"))


@cache
def _by_type() -> dict[tuple[str, str], Kind]:
    return {(each.api_version, each.kind): kind for kind in all_kinds() for each in kind.resources}


def find_kind(obj: Json) -> Kind | None:
    return _by_type().get((str(obj.get("apiVersion")), str(obj.get("kind"))))


def kind_of(obj: Json) -> Kind:
    """For a manifest that passed the pipeline, or an object that we created."""
    return _by_type()[obj["apiVersion"], obj["kind"]]


def kind_names() -> list[str]:
    return sorted(kind.name for kind in all_kinds())


@cache
def job_name_labels() -> frozenset[str]:
    return frozenset(label for kind in all_kinds() for label in kind.name_labels)


def accepted_resources() -> list[Resource]:
    return [resource for kind in all_kinds() for resource in kind.resources]


def job_resources() -> list[Resource]:
    """Those that a job may be created as."""
    return [resource for kind in all_kinds() if not kind.definition_resources for resource in kind.resources]


@cache
def definition_resources() -> tuple[Resource, ...]:
    return tuple(resource for kind in all_kinds() for resource in kind.definition_resources)


def reference_to(document: Json) -> Reference | None:
    """For a document of any shape: what a job would call it, if it is a definition."""
    for resource in definition_resources():
        if (resource.api_version, resource.kind) == (document.get("apiVersion"), document.get("kind")):
            metadata = document.get("metadata")
            return Reference(resource, str(metadata.get("name", "")) if isinstance(metadata, dict) else "")
    return None


def wanted_definitions(document: Json) -> list[Reference]:
    kind = find_kind(document)
    return kind.references(document) if kind else []


def all_forms() -> dict[str, Form]:
    return {form.name: form for kind in all_kinds() for form in kind.forms}


def read_status(obj: Json) -> Verdict:
    return kind_of(obj).read_status(obj)
