"""Ending all of one person's access at once, and saying beforehand what that will do."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max

from jobsvc.jobs.actions import cancel_job
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import FINAL, HOLDING_QUOTA
from jobsvc.tenants.access import Caller, access_to
from jobsvc.tenants.members import remove_member
from jobsvc.tenants.models import AuditEntry
from jobsvc.tenants.tokens import all_tokens, revoke_token
from jobsvc.tenants.users import change_user

EFFECTS = {
    "job.cancel": "cancel the job",
    "job.keep": "leave alone the running job",
    "member.remove": "remove the member",
    "schedule.stop": "stop the schedule",
    "secret.delete": "delete the personal secret",
    "token.revoke": "revoke the token",
    "user.change": "switch off the user",
    "webhook.delete": "delete the webhook to",
}


@dataclass(frozen=True)
class Effect:
    # As the audit record has it, such as `job.cancel`. A job that is left to run on has `job.keep`.
    action: str
    tenant: str | None
    subject: str

    @property
    def description(self) -> str:
        where = f" in {self.tenant}" if self.tenant else ""
        return f"{EFFECTS.get(self.action, self.action)} {self.subject}{where}"


@transaction.atomic
def offboard(
    caller: Caller, user: User, *, cancel_running: bool = False, dry_run: bool = False
) -> list[Effect]:
    """A dry run does all of it and takes it back, so its list cannot differ from what would be done."""
    caller.hold(along_with=user.username).require_platform_admin()
    last_entry = AuditEntry.objects.aggregate(last=Max("id"))["last"] or 0
    for token_id in user.tokens.filter(revoked_at=None).values_list("id", flat=True):
        revoke_token(caller, all_tokens(caller), token_id)
    admitted = Job.objects.filter(state__in=HOLDING_QUOTA, owner_user=user).exclude(outcome__in=FINAL)
    running = list(
        admitted.select_related("tenant").order_by("pk").select_for_update(no_key=True, of=("self",))
    )
    for job in running if cancel_running else ():
        cancel_job(access_to(caller, job.tenant.name), job.id)
    change_user(caller, user, {"is_active": False, "is_superuser": False})
    for tenant in user.memberships.values_list("tenant__name", flat=True):
        remove_member(access_to(caller, tenant), user.username)
    entries = AuditEntry.objects.filter(id__gt=last_entry, user=caller.user.username).order_by("id")
    effects = [Effect(*each) for each in entries.values_list("action", "tenant__name", "subject")]
    effects += [Effect("job.keep", job.tenant.name, job.name) for job in running if not cancel_running]
    transaction.set_rollback(dry_run)
    return effects
