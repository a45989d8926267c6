from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "jobsvc.notifications"

    def ready(self) -> None:
        from jobsvc.jobs.signals import jobs_changed, jobs_created
        from jobsvc.notifications import telling
        from jobsvc.schedules.signals import schedule_failed
        from jobsvc.sweeps.signals import sweep_changed

        jobs_created.connect(telling.tell_of_new_jobs)
        jobs_changed.connect(telling.tell_of_changed_jobs)
        sweep_changed.connect(telling.tell_of_sweep)
        schedule_failed.connect(telling.tell_of_schedule)
