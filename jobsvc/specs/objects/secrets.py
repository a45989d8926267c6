"""A Secret that comes with a job. No message here quotes a value, or a key, which may be a misplaced one."""

from base64 import b64decode

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.placeholders import is_placeholder
from jobsvc.specs.report import Report

TOKEN_TYPE = "kubernetes.io/service-account-token"


def secret_values(secret: Json, path: FieldPath, report: Report) -> dict[str, bytes]:
    """As the API server merges them. The object may have any shape."""
    values = {}
    if secret.get("type") == TOKEN_TYPE:
        report.error(path / "type", "token_not_allowed", "must not ask for a service account's token")
    for field in ("data", "stringData"):
        texts = secret.get(field) or {}
        if not isinstance(texts, dict) or not all(isinstance(text, str) for text in texts.values()):
            report.error(path / field, "wrong_type", "must map each key to text; put numbers in quotes")
            continue
        for number, (key, text) in enumerate(texts.items(), 1):
            # Storing it would overwrite the real value of an earlier file.
            if is_placeholder(text):
                message = f"has a placeholder that was never filled in as its value number {number}"
                report.error(path / field, "placeholder", f"{message}; fill it in, or remove the Secret")
                continue
            try:
                values[key] = (
                    b64decode("".join(text.split()), validate=True) if field == "data" else text.encode()
                )
            except ValueError:
                message = (
                    f"must be base64, and its value number {number} is not; plain text goes under stringData"
                )
                report.error(path / field, "invalid_value", message)
    return values
