"""The service's own processes. Compose and the chart run the same commands, and tests hold them to that."""

SETUP = (
    "python manage.py migrate --no-input",
    "python manage.py bootstrap",
)

# {bind} is the web server's address and {state} a folder that the process may write to.
PROCESSES = {
    "web": "gunicorn jobsvc.wsgi -c python:jobsvc.gunicorn --bind {bind}",
    "worker": "celery -A jobsvc.celery worker -Q jobs -c 8",
    "archiver": "celery -A jobsvc.celery worker -Q archive -c 4",
    "notifier": "celery -A jobsvc.celery worker -Q webhooks -c 2",
    "watcher": "python manage.py watch",
    "beat": "celery -A jobsvc.celery beat -s {state}/beat-schedule",
}


def arguments(command: str, *, bind: str, state: str) -> list[str]:
    return [word.format(bind=bind, state=state) for word in command.split()]
