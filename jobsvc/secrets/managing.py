"""Setting, listing and deleting secrets. Nothing here returns a value."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from jobsvc.secrets.models import Secret
from jobsvc.secrets.rules import data_errors, name_errors, why_no_variables
from jobsvc.specs.findings import ROOT, Finding, Json
from jobsvc.specs.objects.checking import Brought
from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from jobsvc.tenants.models import Role, Tenant

# Of one member and their tokens, in one tenant.
MAX_SECRETS = 200


def usable_secrets(tenant_id: int, user_id: int, token: str) -> QuerySet[Secret]:
    """Of two with one name, the later is the owner's own, and counts."""
    is_own = Q(user=user_id, token=token)
    return Secret.objects.filter(is_own | Q(shared=True), tenant=tenant_id).order_by("name", "-shared")


def secrets_of(access: Access) -> QuerySet[Secret]:
    """The caller's own and the shared ones."""
    usable = usable_secrets(access.tenant.id, access.caller.user.id, _token(access.caller))
    return usable.select_related("user").defer("values")


def is_own(access: Access, secret: Secret) -> bool:
    return (secret.user_id, secret.token) == (access.caller.user.id, _token(access.caller))


def may_change(access: Access, secret: Secret) -> bool:
    return access.has(Role.SUBMITTER) and (is_own(access, secret) or access.has(Role.ADMIN))


@transaction.atomic
def set_secret(
    access: Access,
    name: str,
    data: Mapping[str, str | bytes],
    *,
    shared: bool | None = False,
    keep_other_keys: bool = False,
) -> Secret:
    """With `shared` as None, one that the caller has stays as it is, and a new one is personal."""
    access.hold(Role.SUBMITTER)
    values = {key: value.encode() if isinstance(value, str) else value for key, value in data.items()}
    if errors := [*name_errors(name), *data_errors(values)]:
        raise InvalidError(errors)
    secret = _to_write(access, name, shared)
    if keep_other_keys and secret.pk:
        values = _opened(secret) | values
        if errors := list(data_errors(values)):
            raise InvalidError(errors)
    secret.shared = secret.shared if shared is None else shared
    secret.keys, secret.updated_at = sorted(values), timezone.now()
    secret.values = json.dumps({key: b64encode(value).decode() for key, value in values.items()})
    try:
        secret.save()
    except IntegrityError:
        raise ConflictError("secret_exists", f"Someone shared a secret {name} at the same moment.") from None
    audit(access.caller, access.tenant, "secret.set", name, keys=sorted(data), shared=secret.shared)
    return secret


def set_brought_secrets(access: Access, brought: Sequence[Brought], **signal: object) -> None:
    """The Secrets of a job's file become the caller's own."""
    for name, values in dict(secret for each in brought for secret in each.secrets.values()).items():
        set_secret(access, name, values, shared=None)


def unfit_keys(secret: Secret) -> dict[str, str]:
    """Those whose values cannot be variables, each with the reason."""
    stored = Secret.objects.filter(pk=secret.pk).values_list("values", flat=True).first()
    return why_no_variables(_values_in(stored or "{}"))  # The launch says so if it is gone or unreadable.


def decoded(document: Json, field: str) -> dict[str, bytes]:
    """The values of a field that has them in base64."""
    values = {}
    for key, text in _texts(document, field).items():
        try:
            values[key] = b64decode("".join(text.split()), validate=True)
        except ValueError:
            raise InvalidError([Finding(ROOT / field / key, "invalid_value", "must be base64")]) from None
    return values


@transaction.atomic
def delete_secret(access: Access, name: str, *, shared: bool | None = None) -> None:
    """Unless `shared` says which, the one that the caller's jobs would get."""
    access.require(Role.SUBMITTER)
    namesakes = secrets_of(access).filter(name=name)
    if not (secret := (namesakes if shared is None else namesakes.filter(shared=shared)).last()):
        raise NotFoundError("secret_not_found", f"You have no secret named {name!r}.")
    _require_right(access, secret)
    secret.delete()
    audit(access.caller, access.tenant, "secret.delete", name, shared=secret.shared)


def delete_personal_secrets(caller: Caller, user: User, tenant: Tenant, **signal: object) -> None:
    """Of someone whose access has ended, and of their tokens. Others' jobs rely on what they shared."""
    for secret in Secret.objects.filter(tenant=tenant, user=user, shared=False).only("name"):
        audit(caller, tenant, "secret.delete", secret.name, shared=False, owner=user.username)
        secret.delete()


def _token(caller: Caller) -> str:
    return caller.name if caller.service_token else ""


def _to_write(access: Access, name: str, shared: bool | None) -> Secret:
    caller, tenant = access.caller, access.tenant
    namesakes = list(usable_secrets(tenant.id, caller.user.id, _token(caller)).filter(name=name))
    own = next((each for each in namesakes if is_own(access, each)), None)
    if shared and (theirs := next((each for each in namesakes if each is not own), None)):
        _require_right(access, theirs)
        return theirs
    if not own and Secret.objects.filter(tenant=tenant, user=caller.user).count() >= MAX_SECRETS:
        raise ConflictError("too_many_secrets", f"You have {MAX_SECRETS} secrets here; delete one first.")
    return own or Secret(tenant=tenant, name=name, user=caller.user, token=_token(caller))


def _require_right(access: Access, secret: Secret) -> None:
    if not may_change(access, secret):
        message = f"Only {secret.owner} or a tenant admin can change the shared secret {secret.name}."
        raise ForbiddenError("not_owner", message)


def _opened(secret: Secret) -> dict[str, bytes]:
    if secret.values is None:
        message = f"The service has lost the key to the secret {secret.name}; delete it, and set it anew."
        raise ConflictError("secret_unreadable", message)
    return _values_in(secret.values)


def _values_in(stored: str) -> dict[str, bytes]:
    return {key: b64decode(text) for key, text in json.loads(stored).items()}


def _texts(document: Json, field: str) -> dict[str, str]:
    texts = document.get(field) or {}
    if not isinstance(texts, dict) or not all(isinstance(text, str) for text in texts.values()):
        raise InvalidError.at(field, "invalid_type", "must map each key to text; put numbers in quotes")
    return texts
