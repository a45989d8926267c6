from django.apps import AppConfig


class SweepsConfig(AppConfig):
    name = "jobsvc.sweeps"

    def ready(self) -> None:
        from jobsvc.jobs.signals import jobs_changed
        from jobsvc.sweeps.results import follow_jobs

        jobs_changed.connect(follow_jobs)
