from django.apps import AppConfig


class SweepsConfig(AppConfig):
    name = "jobsvc.sweeps"

    def ready(self) -> None:
        from jobsvc.code.pruning import snapshot_unused
        from jobsvc.jobs.signals import jobs_changed
        from jobsvc.sweeps.awaiting import let_jobs_await_sweeps
        from jobsvc.sweeps.results import follow_jobs
        from jobsvc.sweeps.trials import needs_snapshot

        let_jobs_await_sweeps()
        jobs_changed.connect(follow_jobs)
        snapshot_unused.connect(needs_snapshot)
