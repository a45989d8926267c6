from django.apps import AppConfig


class MetricsConfig(AppConfig):
    name = "jobsvc.metrics"

    def ready(self) -> None:
        from jobsvc.jobs.signals import jobs_created
        from jobsvc.metrics.recording import create_series

        jobs_created.connect(create_series)
