from django.apps import AppConfig


class SecretsConfig(AppConfig):
    name = "jobsvc.secrets"

    def ready(self) -> None:
        from jobsvc.jobs.signals import jobs_reviewed, objects_brought
        from jobsvc.secrets.managing import delete_personal_secrets, set_brought_secrets
        from jobsvc.secrets.reviewing import review_secrets
        from jobsvc.tenants.withdrawal import access_ended

        jobs_reviewed.connect(review_secrets)
        objects_brought.connect(set_brought_secrets)
        access_ended.connect(delete_personal_secrets)
