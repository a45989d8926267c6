"""At submission: which of the Secrets that a job names are stored here, and which are nowhere."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from jobsvc.cluster.errors import ClusterError
from jobsvc.jobs.models import Job
from jobsvc.jobs.review import Review
from jobsvc.secrets.managing import is_own, secrets_of, unfit_keys
from jobsvc.secrets.models import Secret
from jobsvc.secrets.rules import data_errors, name_errors, why_no_variables
from jobsvc.specs.findings import ROOT, FieldPath, Finding
from jobsvc.specs.kinds import kind_of
from jobsvc.specs.policy.neighbours import SSH_SUFFIX
from jobsvc.specs.report import did_you_mean
from jobsvc.specs.secrets import LOGIN_TYPES, SECRET, Reference, secret_references
from jobsvc.tenants.access import Access
from jobsvc.tenants.models import Placement

# For one request. Each is a call to a cluster.
MAX_LOOKUPS = 20
FORM_FIELDS = ("secret_env", "secrets")


class Known:
    """What one request has learnt, each thing when it is first needed."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self.unfit_keys = cache(unfit_keys)
        self._absent: dict[tuple[int, str], bool] = {}
        self._silent: set[int] = set()

    @cached_property
    def stored(self) -> dict[str, Secret]:
        return {secret.name: secret for secret in secrets_of(self.access)}

    def is_surely_absent(self, placement: Placement, name: str) -> bool:
        if placement.owns_namespace and not placement.was_ever_ready:
            return True
        may_ask = not placement.cluster.unreachable_since and placement.pk not in self._silent
        if may_ask and (placement.pk, name) not in self._absent and len(self._absent) < MAX_LOOKUPS:
            try:
                found = placement.cluster.connect().find(SECRET, placement.namespace, name)
                self._absent[placement.pk, name] = found is None
            except ClusterError:
                self._silent.add(placement.pk)
        return self._absent.get((placement.pk, name), False)


def review_secrets(
    access: Access, reviews: Sequence[Review], resuming: bool = False, **signal: object
) -> None:
    """A job that resumes keeps its owner's secrets, whoever resumes it."""
    known = Known(access)
    for review in () if resuming else reviews:
        if review.job:
            _review(review, review.job, known)


def _review(review: Review, job: Job, known: Known) -> None:
    errors: list[Finding] = []
    stored, warnings = set(), []
    brought, unfit = {}, {}
    for at, (name, values) in review.checked.brought.secrets.items():
        brought[name], unfit[name] = Secret(name=name, keys=sorted(values)), why_no_variables(values)
        errors += (replace(each, path=at / "metadata" / "name") for each in name_errors(name))
        errors += (replace(each, path=FieldPath(at.parts + each.path.parts)) for each in data_errors(values))
        if (earlier := known.stored.get(name)) and earlier.shared and is_own(known.access, earlier):
            message = f"replaces the values of your shared secret {name}, for others' jobs too"
            warnings.append(Finding(at / "metadata" / "name", "secret_replaced", message))
    for reference in _references(job):
        name, path = reference.name, _as_written(review, reference)
        if secret := brought.get(name) or known.stored.get(name):
            stored.add(name)
            errors += _misuse(reference, secret, path)
            if reference.is_for_variables:
                errors += _unfit(
                    reference, unfit[name] if name in brought else known.unfit_keys(secret), path
                )
        elif not reference.is_optional and known.is_surely_absent(job.place, name):
            key = next(iter(reference.keys), "KEY")
            command = f"registry {name} HOST" if reference.is_for_pulling else f"set {name} {key}"
            hint = did_you_mean(name, known.stored) or f"; run `jobsvc secret {command}`"
            finding = Finding(path, "missing_secret", f"you have no secret {name}, and none is shared{hint}")
            # A manifest may wait for a Secret that something else is yet to make in the namespace.
            (errors if path.parts[0] in FORM_FIELDS else warnings).append(finding)
    if stored:
        job.spec.supplies["secrets"] = sorted(stored)
    review.errors += dict.fromkeys(errors)
    review.checked.warnings += dict.fromkeys(warnings)
    job.spec.warnings += (warning.as_json() for warning in dict.fromkeys(warnings))


def _references(job: Job) -> Iterator[Reference]:
    for template in kind_of(job.spec.manifest).templates(job.spec.manifest):
        found = secret_references(template.body["spec"], template.path / "spec")
        yield from (each for each in found if each.name != job.name + SSH_SUFFIX)


def _as_written(review: Review, reference: Reference) -> FieldPath:
    if "kind" in review.submission.document:
        return reference.path
    if reference.is_for_pulling:
        return ROOT / "image_pull_secrets"
    return ROOT / ("secret_env" if "envFrom" in reference.path.parts else "secrets")


def _unfit(reference: Reference, reasons: dict[str, str], path: FieldPath) -> Iterator[Finding]:
    for key in [key for key in reference.keys or reasons if key in reasons][:1]:
        remedy = f"mount the secret as files, as `--secret {reference.name}:/keys` does"
        yield Finding(
            path, "not_a_variable", f"the key {key} of the secret {reference.name} {reasons[key]}; {remedy}"
        )


def _misuse(reference: Reference, secret: Secret, path: FieldPath) -> Iterator[Finding]:
    if reference.is_for_pulling and not LOGIN_TYPES.keys() & secret.keys:
        message = f"the secret {secret} holds no registry's login; run `jobsvc secret registry {secret} HOST`"
        yield Finding(path, "not_a_login", message)
    missing = [key for key in reference.keys if key not in secret.keys]
    if missing and not reference.is_optional:
        hint = did_you_mean(missing[0], secret.keys) or f"; run `jobsvc secret set {secret} {missing[0]}`"
        yield Finding(path, "missing_secret_key", f"the secret {secret} has no key {missing[0]}{hint}")
