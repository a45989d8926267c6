"""Keeping a job away from the other jobs in its namespace.

The rules go by the form of a name, not by what exists: a pod waits for a Secret that is yet to be made.
"""

import re
from collections.abc import Sequence

from jobsvc.specs.config_maps import COPY_SUFFIX, references
from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.kinds import job_name_labels
from jobsvc.specs.metadata import METADATA
from jobsvc.specs.pods import Template
from jobsvc.specs.policy.references import secret_names
from jobsvc.specs.policy.terms import Policy
from jobsvc.specs.report import Report, show

SSH_SUFFIX = "-ssh"
_COPY = re.compile(f"(.+){COPY_SUFFIX}")
_SECRET_COPY = re.compile(f"(.+?)(-[0-9]+)?{COPY_SUFFIX}")
_JOB_UID_KEYS = frozenset({"controller-uid", "batch.kubernetes.io/controller-uid"})


def check_neighbours(manifest: Json, templates: Sequence[Template], policy: Policy, report: Report) -> None:
    job_name = manifest["metadata"]["name"]
    _check_labels(manifest["metadata"], METADATA, job_name, report)
    for template in templates:
        _check_labels(template.body.get("metadata", {}), template.path / "metadata", job_name, report)
        spec, path = template.body["spec"], template.path / "spec"
        for at, name in secret_names(spec, path):
            if name.endswith(SSH_SUFFIX) and name not in (job_name + SSH_SUFFIX, *policy.allowed_secrets):
                message = (
                    f"{show(name)} is where a job named {name.removesuffix(SSH_SUFFIX)} keeps its ssh keys; "
                    f"use a Secret whose name does not end in {SSH_SUFFIX}, or have a platform admin allow it"
                )
                report.error(at, "another_jobs_object", message)
            if (copy := _SECRET_COPY.fullmatch(name)) and name not in policy.allowed_secrets:
                report.error(at, "another_jobs_object", f"is another job's copy of a secret; name {copy[1]}")
        for at, reference in references(spec, path):
            if copy := _COPY.fullmatch(reference["name"]):
                message = (
                    f"is another job's copy of a ConfigMap; name {copy[1]}, and send it in this job's file"
                )
                report.error(at / "name", "another_jobs_object", message)


def _check_labels(metadata: Json, path: FieldPath, job_name: str, report: Report) -> None:
    for key, value in metadata.get("labels", {}).items():
        if key in _JOB_UID_KEYS or (key in job_name_labels() and job_name and value != job_name):
            message = f"would make the pods pass for those of the job {show(value)}; remove it"
            report.error(path / "labels" / key, "another_jobs_object", message)
