from django.apps import AppConfig


class VolumesConfig(AppConfig):
    name = "jobsvc.volumes"

    def ready(self) -> None:
        from jobsvc.jobs.signals import jobs_reviewed
        from jobsvc.volumes.advice import warn_about_volumes

        jobs_reviewed.connect(warn_about_volumes)
