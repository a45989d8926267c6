"""Whom a pod may act as in the cluster."""

import re

from jobsvc.specs.pods import Template
from jobsvc.specs.policy.references import find_fields, secret_names
from jobsvc.specs.policy.terms import Policy, permits, refusal
from jobsvc.specs.report import Report, show

DEFAULT_ACCOUNT = "default"
# As Kubernetes named the token Secrets that it made for every service account before 1.24.
_GENERATED_TOKEN = re.compile(r".+-token-[bcdfghjklmnpqrstvwxz2456789]{5}")
_NO_TOKENS = "this tenant's pods get no credentials for the cluster unless a platform admin allows it"


def check_credentials(template: Template, policy: Policy, report: Report) -> None:
    spec, path = template.body["spec"], template.path / "spec"
    # `serviceAccount` is the older spelling, and still works.
    named = {key: spec[key] for key in ("serviceAccountName", "serviceAccount") if spec.get(key)}
    allowed = policy.allowed_service_accounts
    for key, account in (named or {"serviceAccountName": DEFAULT_ACCOUNT}).items():
        if not permits(allowed, account):
            message = refusal(f"the service account {show(account)}", allowed)
            report.error(path / key, "service_account_not_allowed", message)
    if not policy.allow_tokens:
        _check_no_token(template, policy, report)


def _check_no_token(template: Template, policy: Policy, report: Report) -> None:
    spec, path = template.body["spec"], template.path / "spec"
    if spec.get("automountServiceAccountToken"):
        message = f"must be false or left out: {_NO_TOKENS}"
        report.error(path / "automountServiceAccountToken", "token_not_allowed", message)
    for at, _ in find_fields(
        spec.get("volumes", []), ("serviceAccountToken", "podCertificate"), path / "volumes"
    ):
        report.error(at, "token_not_allowed", f"must be left out: {_NO_TOKENS}")
    usual_names = {f"{account}-token" for account in (DEFAULT_ACCOUNT, *policy.allowed_service_accounts)}
    for at, name in secret_names(spec, path):
        if (name in usual_names or _GENERATED_TOKEN.fullmatch(name)) and name not in policy.allowed_secrets:
            message = f"{show(name)} is named like a service account's token, and {_NO_TOKENS}"
            report.error(at, "token_not_allowed", message)
