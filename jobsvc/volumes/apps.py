from django.apps import AppConfig


class VolumesConfig(AppConfig):
    name = "jobsvc.volumes"

    def ready(self) -> None:
        from jobsvc.jobs.signals import jobs_reviewed, objects_brought
        from jobsvc.volumes.advice import warn_about_volumes
        from jobsvc.volumes.brought import make_brought_volumes
        from jobsvc.volumes.tying import tie_to_volumes

        jobs_reviewed.connect(warn_about_volumes)
        # After the warnings, for which the claims were looked up afresh.
        jobs_reviewed.connect(tie_to_volumes)
        objects_brought.connect(make_brought_volumes)
