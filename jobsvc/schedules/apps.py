from django.apps import AppConfig


class SchedulesConfig(AppConfig):
    name = "jobsvc.schedules"

    def ready(self) -> None:
        from jobsvc.code.pruning import snapshot_unused
        from jobsvc.schedules.managing import stop_schedules_of, uses_snapshot
        from jobsvc.tenants.withdrawal import access_ended

        access_ended.connect(stop_schedules_of)
        snapshot_unused.connect(uses_snapshot)
