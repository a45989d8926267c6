"""The service's own settings, with stand-ins for what it requires. Fixtures supply the real addresses."""

import os
from unittest import mock

STAND_INS = {
    "JOBSVC_SECRET_KEY": "only-for-tests",
    "JOBSVC_HTTPS": "false",
    "DATABASE_URL": "postgresql://not-started.invalid/jobsvc",
    "REDIS_URL": "redis://not-started.invalid",
}

# Restored afterwards: Celery and the processes that tests start read the environment too.
with mock.patch.dict(os.environ, STAND_INS):
    from jobsvc.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise every new test client would first list all the static files.
WHITENOISE_AUTOREFRESH = True
