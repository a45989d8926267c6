"""The migrations bring what 0.1.0 stored about access under today's rules."""

import json
import sys

import psycopg

from sandbox import REPOSITORY, programs
from sandbox.snapshot import RELEASES
from tests.settings import STAND_INS

# The dump has the tokens `bootstrap` and `ci`, which the first made, and jobs that await approval.
BEFORE = """
UPDATE tenants_token SET revoked_at = now() WHERE name = 'bootstrap';
INSERT INTO tenants_token (id, name, digest, user_id, tenant_id, role, created_at)
    SELECT gen_random_uuid(), 'demoted', '', user_id, tenant_id, 'admin', now() FROM tenants_membership;
UPDATE jobs_event SET reason = 'approved' WHERE state = 'awaiting_approval';
"""
SHOW = """
import json
from jobsvc.jobs.resuming import rule_that_holds
webhook = Webhook.objects.get()
print(json.dumps({
    "valid": dict(Token.objects.filter(revoked_at=None).values_list("name", "role")),
    "webhook": [webhook.secret, webhook.made_by.username],
    "held": {job.state: bool(rule_that_holds(job)) for job in Job.objects.filter(finished_at=None)},
}))
"""


def test_tokens_webhooks_and_approvals_are_carried_over(postgres):
    url = postgres.create_database("upgraded_access")
    programs.run(
        programs.server("pg_restore"), "--no-owner", f"--dbname={url}", RELEASES / "0.1.0/database.dump"
    )

    def manage(*arguments):
        env = STAND_INS | {"DATABASE_URL": url}
        return programs.run(sys.executable, "manage.py", *arguments, cwd=REPOSITORY, env=env)

    with psycopg.connect(url, autocommit=True) as database:
        database.execute(BEFORE)
        (secret,) = database.execute("SELECT secret FROM jobs_webhook").fetchone()
        manage("migrate")
        assert secret not in database.execute("SELECT secret FROM jobs_webhook").fetchone()[0]

    assert json.loads(manage("shell", "-v0", "-c", SHOW)) == {
        "valid": {"demoted": "approver"},
        "webhook": [secret, "admin"],
        "held": {"awaiting_approval": False, "suspended": True, "running": True},
    }
