from django.apps import AppConfig


class CodeConfig(AppConfig):
    name = "jobsvc.code"

    def ready(self) -> None:
        from jobsvc.code.reviewing import note_uses, review_code
        from jobsvc.jobs.signals import jobs_created, jobs_reviewed

        jobs_reviewed.connect(review_code)
        jobs_created.connect(note_uses)
