from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from jobsvc.encryption import encrypted_fields


class Command(BaseCommand):
    help = "Encrypts every stored secret with JOBSVC_SECRET_KEY, so that JOBSVC_OLD_SECRET_KEY can go."

    def handle(self, *args: Any, **options: Any) -> None:
        done, unreadable = 0, []
        for model, field in encrypted_fields():
            rows = model._default_manager.all()
            with transaction.atomic():
                for pk, secret in rows.select_for_update(no_key=True).values_list("pk", field):
                    if secret is None:
                        unreadable.append(f"{model._meta.verbose_name} {pk}")
                    else:
                        done += rows.filter(pk=pk).update(**{field: secret})
        self.stdout.write(f"Secrets encrypted with the present key: {done}.")
        if unreadable:
            raise CommandError(
                f"No key opens the secret of {', '.join(unreadable)}. "
                "Put the key that it was stored with in JOBSVC_OLD_SECRET_KEY, or make it anew."
            )
