"""Django's management commands, for a checkout (`manage.py`) and an installed server (`jobsvc-manage`)."""

import os

from django.core.management import execute_from_command_line

from jobsvc.garbage import load_quickly


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "jobsvc.settings")
    load_quickly()
    execute_from_command_line()
