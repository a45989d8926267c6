"""Settings, all from the environment. docs/operating.md describes each, or links to its page."""

from ipaddress import ip_network
from pathlib import Path

import django_stubs_ext
import environ

from jobsvc.broker import clean_redis_url
from jobsvc.specs.yaml_text import MAX_BYTES

django_stubs_ext.monkeypatch()
env = environ.Env()

SECRET_KEY = env.str("JOBSVC_SECRET_KEY")
# It only opens stored secrets. As Django's fallback it would go on signing sessions for whoever has it.
OLD_SECRET_KEYS = [key] if (key := env.str("JOBSVC_OLD_SECRET_KEY", default="")) else []
ALLOWED_HOSTS = env.list("JOBSVC_ALLOWED_HOSTS", default=["localhost", "127.0.0.1"])

HTTPS = env.bool("JOBSVC_HTTPS", default=True)
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HTTPS
# Django's checks ask for HSTS with includeSubDomains and preload, which would bind hosts that are not ours.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if HTTPS else 0
# TLS ends at a proxy, which must set this header and drop a client's own.
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if HTTPS else None
SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]

INSTALLED_APPS = [
    # Each of these three replaces templates of the next.
    "jobsvc.admin.apps.PagesConfig",
    "unfold.apps.BasicAppConfig",
    "jobsvc.admin.apps.SiteConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.staticfiles",
    "django_filters",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "jobsvc.tenants",
    "jobsvc.jobs",
    "jobsvc.utilisation",
    "jobsvc.nodes",
    "jobsvc.code",
    "jobsvc.secrets",
    "jobsvc.volumes",
    "jobsvc.metrics",
    "jobsvc.sweeps",
    "jobsvc.schedules",
    "jobsvc.notifications",
    "jobsvc.portal",
    "django_htmx",
    "workers",
    # After ours, whose templates replace theirs.
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]
MIDDLEWARE = [
    "jobsvc.logging.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "api.middleware.refuse_unreadable_requests",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "jobsvc.portal.middleware.content_security_policy",
    "api.middleware.ignore_trailing_slash",
    "api.uploads.receive_body",
    "api.middleware.DatabaseOutage",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "jobsvc.pages.expired_login.return_after_login",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "jobsvc.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

LOGIN_URL = LOGOUT_REDIRECT_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
ACCOUNT_ADAPTER = "jobsvc.tenants.login.adapters.AccountAdapter"
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
SESSION_COOKIE_AGE = env.int("JOBSVC_SESSION_SECONDS", default=12 * 3600)
# A whole office may share an address, so its limits are looser than a username's.
ACCOUNT_RATE_LIMITS = {"login": "120/m/ip", "login_failed": "20/m/ip,5/5m/key"}
ALLAUTH_TRUSTED_PROXY_COUNT = env.int("JOBSVC_PROXIES", default=1 if HTTPS else 0)
# Holds the login throttle, which must outlast Redis. A full cache forgets counts, hence its size.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "jobsvc_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
SOCIALACCOUNT_ADAPTER = "jobsvc.tenants.login.adapters.OidcAdapter"
OIDC_CREATE_USERS = env.bool("JOBSVC_OIDC_CREATE_USERS", default=False)
if OIDC_ISSUER := env.str("JOBSVC_OIDC_ISSUER", default="").rstrip("/"):
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {
            "OAUTH_PKCE_ENABLED": True,
            "APP": {
                # Stored beside each `sub`, which is unique only within its issuer.
                "provider_id": OIDC_ISSUER,
                "name": env.str("JOBSVC_OIDC_NAME", default="single sign-on"),
                "client_id": env.str("JOBSVC_OIDC_CLIENT_ID"),
                "secret": env.str("JOBSVC_OIDC_CLIENT_SECRET"),
                "settings": {"server_url": OIDC_ISSUER},
            },
        }
    }

UNFOLD = {
    "SITE_TITLE": "jobsvc admin",
    "SITE_HEADER": "jobsvc admin",
    "SITE_ICON": "/static/portal/logo.svg",
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/portal/logo.svg"}],
    "STYLES": ["/static/jobsvc_admin/admin.css"],
    "SCRIPTS": ["/static/portal/csrf.js", "/static/jobsvc_admin/admin.js"],
    "SIDEBAR": {"navigation": "jobsvc.admin.site.navigation"},
}

# Served straight from the installed packages, so that there is no collectstatic step to forget.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

STORAGES: dict[str, dict[str, object]] = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"location": env.str("JOBSVC_LOG_DIR", default=str(Path.cwd() / "job-logs"))},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if log_bucket := env.str("JOBSVC_LOG_S3_BUCKET", default=""):
    from botocore.config import Config  # From the `s3` extra.

    log_endpoint = env.str("JOBSVC_LOG_S3_ENDPOINT", default="") or None
    # Many servers other than Amazon's refuse the checksums that boto3 adds by default.
    log_checksums = "when_required" if log_endpoint else None
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": log_bucket,
            "location": env.str("JOBSVC_LOG_S3_PREFIX", default="job-logs"),
            "endpoint_url": log_endpoint,
            "client_config": Config(
                connect_timeout=3,
                read_timeout=10,
                retries={"max_attempts": 1},
                # All the threads of a process share one client.
                max_pool_connections=64,
                request_checksum_calculation=log_checksums,
                response_checksum_validation=log_checksums,
            ),
            # Left to guess, it would declare an encoding, which some stores undo on the way out.
            "object_parameters": {"ContentType": "application/gzip"},
        },
    }
LOG_MAX_BYTES = env.int("JOBSVC_LOG_MAX_BYTES", default=32 * 1024 * 1024)
LOG_COPY_SECONDS = env.float("JOBSVC_LOG_COPY_SECONDS", default=15)
# The shortest silence that is taken for a stall. Above ten minutes, at which many jobs report.
STALL_SECONDS = env.float("JOBSVC_STALL_SECONDS", default=900)
# How long a job waits for other nodes before it may return to one that it failed of.
AVOID_SECONDS = env.float("JOBSVC_AVOID_SECONDS", default=1800)
LOG_WAIT_SECONDS = env.float("JOBSVC_LOG_WAIT_SECONDS", default=60)
LOG_FOLLOWERS = env.int("JOBSVC_LOG_FOLLOWERS", default=32)

DATABASES = {"default": env.db_url("DATABASE_URL") | {"CONN_HEALTH_CHECKS": True}}
DATABASES["default"]["OPTIONS"] = {
    "connect_timeout": 5,
    # Each end notices within a minute that the other's machine is gone. Left to the kernel that takes two
    # hours, and for so long a dead worker would keep the lock on its cluster's poll.
    **{"keepalives_idle": 20, "keepalives_interval": 10, "tcp_user_timeout": 50_000},
    "options": "-c tcp_keepalives_idle=20 -c tcp_keepalives_interval=10 -c tcp_user_timeout=50000",
    **DATABASES["default"].get("OPTIONS", {}),
}
# Only gunicorn's configuration asks for a pool: Celery would close it around every task.
if pool_size := env.int("JOBSVC_DATABASE_POOL", default=0):
    # Its pauses between reconnections double until it gives up, and only then does a request try afresh.
    pool = {"min_size": 1, "max_size": pool_size, "timeout": 5, "reconnect_timeout": 3}
    DATABASES["default"]["OPTIONS"]["pool"] = pool
    DATABASES["default"]["ENGINE"] = "jobsvc.database"
else:
    DATABASES["default"]["CONN_MAX_AGE"] = 600

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["api.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["api.parsers.DocumentParser"],
    "DEFAULT_RENDERER_CLASSES": ["api.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "api.parsers.FirstChoice",
    "DEFAULT_SCHEMA_CLASS": "api.schema.Schema",
    "EXCEPTION_HANDLER": "api.problems.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "jobsvc",
    "DESCRIPTION": "Run distributed training and batch jobs on Kubernetes. Errors are RFC 9457 problems.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "ENUM_NAME_OVERRIDES": {
        "ScheduleState": "jobsvc.schedules.models.ScheduleState",
        "RunOutcome": "jobsvc.schedules.models.Outcome",
        "State": "jobsvc.jobs.states.State",
        "Role": "jobsvc.tenants.models.Role",
    },
}

POLL_SECONDS = env.float("JOBSVC_POLL_SECONDS", default=5)
# How long a job stays with a worker that has died.
LEASE_SECONDS = env.float("JOBSVC_LEASE_SECONDS", default=60)
# 0 keeps them for ever.
KEEP_JOBS_DAYS = env.float("JOBSVC_KEEP_JOBS_DAYS", default=0)
KEEP_LOGS_DAYS = env.float("JOBSVC_KEEP_LOGS_DAYS", default=0)
KEEP_CODE_DAYS = env.float("JOBSVC_KEEP_CODE_DAYS", default=7)
CODE_MAX_BYTES = min(env.int("JOBSVC_CODE_MAX_BYTES", default=16 * 1024 * 1024), MAX_BYTES)
HEARTBEAT_DIR = env.str("JOBSVC_HEARTBEAT_DIR", default="")
# Takes the place of busybox in the portal's examples.
EXAMPLE_IMAGE = env.str("JOBSVC_EXAMPLE_IMAGE", default="")
# For the clusters that name none of their own.
HELPER_IMAGE = env.str("JOBSVC_HELPER_IMAGE", default="") or "busybox:1.37"
PROMETHEUS_URL = env.str("JOBSVC_PROMETHEUS_URL", default="")
MEASURE_SECONDS = env.float("JOBSVC_MEASURE_SECONDS", default=30)
METRICS_TOKEN = env.str("JOBSVC_METRICS_TOKEN", default="")
WEBHOOK_NETWORKS = [ip_network(network) for network in env.list("JOBSVC_WEBHOOK_NETWORKS", default=[])]

if SENDS_EMAIL := bool(env.str("JOBSVC_EMAIL_URL", default="")):
    globals().update(env.email_url("JOBSVC_EMAIL_URL"))
DEFAULT_FROM_EMAIL = env.str("JOBSVC_EMAIL_FROM", default="") or "jobsvc@localhost"
EMAIL_DOMAINS = [domain.strip().lower() for domain in env.list("JOBSVC_EMAIL_DOMAINS", default=[])]
EMAIL_TIMEOUT = 10

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"ids": {"()": "jobsvc.logging.AddIds"}},
    "formatters": {
        "json": {
            "()": "pythonjsonlogger.orjson.OrjsonFormatter",
            "format": "%(levelname)s %(name)s %(message)s",
            "rename_fields": {"levelname": "level", "name": "logger"},
            "timestamp": "time",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json", "filters": ["ids"]}},
    # Libraries say much below this level, and some of it is URLs with secrets in them.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        **{
            name: {"level": env.str("JOBSVC_LOG_LEVEL", default="INFO")}
            for name in ("jobsvc", "api", "workers")
        },
    },
}

# For each token, and for each tenant. 0 is no limit.
REQUESTS_PER_MINUTE = env.int("JOBSVC_REQUESTS_PER_MINUTE", default=30_000)
MAX_WAITING_JOBS = env.int("JOBSVC_MAX_WAITING_JOBS", default=20_000)
BODY_SECONDS = env.float("JOBSVC_BODY_SECONDS", default=120)

CELERY_BROKER_URL = clean_redis_url(env.str("REDIS_URL"))
# A request that publishes must not wait on a Redis that is down.
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 2, "socket_connect_timeout": 1, "max_retries": 0}
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "jobs"
CELERY_TASK_ROUTES = {"notify": {"queue": "webhooks"}, "archive": {"queue": "archive"}}
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_TIME_LIMIT = 300
# With the default of 4, a busy machine has each replacement for a dead worker process killed as it starts.
CELERY_WORKER_PROC_ALIVE_TIMEOUT = 60
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# Keeps a worker's database connection between tasks; workers/tasks.py drops a broken one.
CELERY_DB_REUSE_MAX = 1000
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds + 10}}
    for task, seconds in {
        "sweep": 1,
        "survey": POLL_SECONDS,
        "stalls": 5,
        "volumes": 10,
        "prune": 30,
        "meter": 60,
        "measure": MEASURE_SECONDS,
    }.items()
}
