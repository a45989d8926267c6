import os
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from jobsvc.cluster.errors import ClusterError
from jobsvc.tenants.access import Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.discovery import discover_kinds
from jobsvc.tenants.models import Cluster, Installation, Token
from jobsvc.tenants.tokens import digest_of
from jobsvc.tenants.users import problems_with_password

MIN_TOKEN_LENGTH = 32


class Command(BaseCommand):
    help = (
        "Creates the default cluster and the first platform admin, from JOBSVC_ADMIN_USER, "
        "JOBSVC_ADMIN_PASSWORD and JOBSVC_ADMIN_TOKEN. What exists already is left as it is."
    )
    # They would load every view and page, and `migrate` has run them.
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        with transaction.atomic():
            Installation.current_id()
            cluster = Cluster.objects.first() or Cluster.objects.create(name="default", is_default=True)
            self.create_admin()
        try:
            discover_kinds(cluster)
        except ClusterError as error:
            self.stderr.write(f"Cluster {cluster} is not reachable yet; the workers keep trying: {error}")
        else:
            self.stdout.write(f"Cluster {cluster} serves {', '.join(cluster.served)}.")

    def create_admin(self) -> None:
        username = os.environ.get("JOBSVC_ADMIN_USER") or "admin"
        password = os.environ.get("JOBSVC_ADMIN_PASSWORD")
        secret = os.environ.get("JOBSVC_ADMIN_TOKEN")
        if secret and len(secret) < MIN_TOKEN_LENGTH:
            raise CommandError(f"JOBSVC_ADMIN_TOKEN needs at least {MIN_TOKEN_LENGTH} random characters.")
        if not User.objects.filter(is_superuser=True).exists():
            if not password:
                raise CommandError("Set JOBSVC_ADMIN_PASSWORD to the first platform admin's password.")
            if problems := problems_with_password(User(username=username), password):
                raise CommandError(f"Choose another JOBSVC_ADMIN_PASSWORD. {problems[0].message}")
            first = User.objects.create_superuser(username, password=password)
            audit(Caller(first, "command"), None, "user.create", first.username, is_superuser=True)
            self.stdout.write(f"Created the platform admin {username}.")
        admin = User.objects.filter(username=username, is_superuser=True).first()
        if secret and admin:
            token, is_new = Token.objects.get_or_create(
                digest=digest_of(secret), defaults={"name": "bootstrap", "user": admin}
            )
            if is_new:
                audit(Caller(admin, "command"), None, "token.create", token.name, id=str(token.id), role="")
