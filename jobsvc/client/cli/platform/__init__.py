"""The groups of `jobsvc admin` that manage clusters, tenants and people."""

from jobsvc.client.cli import admin
from jobsvc.client.cli.platform import clusters, jobs, people, settings, tenants

for command in clusters.COMMANDS:
    admin.clusters.command(command.__name__.removesuffix("_"))(command)
admin.app.add_typer(tenants.app, name="tenant")
admin.app.add_typer(people.members, name="member")
admin.app.add_typer(people.users, name="user")
admin.app.add_typer(people.tokens, name="token")
for single in (jobs.jobs, tenants.quota, tenants.policy, settings.apply, settings.export, people.offboard):
    admin.app.command()(single)

app = admin.app
