from jobsvc.settings import *  # noqa: F403
from jobsvc.settings import INSTALLED_APPS

INSTALLED_APPS.append("sandbox.chaos.sabotage.Sabotage")
