from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "jobsvc.jobs"

    def ready(self) -> None:
        from jobsvc.jobs.actions import cancel_waiting_jobs_of
        from jobsvc.jobs.webhooks.managing import delete_webhooks_of
        from jobsvc.tenants.withdrawal import access_ended

        # In this order, so that the webhooks are not told of the jobs.
        access_ended.connect(delete_webhooks_of)
        access_ended.connect(cancel_waiting_jobs_of)
