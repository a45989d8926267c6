# The service on one machine, running jobs on a cluster of yours. See docs/compose.md.
name: jobsvc

x-jobsvc: &jobsvc
  build: .
  # The user must be able to read the kubeconfig.
  user: "${JOBSVC_UID:-10001}:0"
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &environment
    DATABASE_URL: postgres://jobsvc:${POSTGRES_PASSWORD:?see docs/compose.md}@postgres/jobsvc
    REDIS_URL: redis://redis
    KUBECONFIG: /etc/jobsvc/kubeconfig
    JOBSVC_SECRET_KEY: ${JOBSVC_SECRET_KEY:?see docs/compose.md}
    JOBSVC_ALLOWED_HOSTS: localhost,127.0.0.1,${JOBSVC_HOST:-localhost}
    JOBSVC_HTTPS: ${JOBSVC_HTTPS:-false}
  volumes:
    - data:/var/lib/jobsvc
    - type: bind
      source: ${JOBSVC_KUBECONFIG:?the path of a kubeconfig file, see docs/compose.md}
      target: /etc/jobsvc/kubeconfig
      read_only: true

x-process: &process
  <<: *jobsvc
  restart: unless-stopped
  depends_on:
    bootstrap: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: jobsvc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/compose.md}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, because the server that runs during initialisation answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=jobsvc]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    restart: unless-stopped
    command: redis-server --appendonly yes
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  migrate:
    <<: *jobsvc
    command: python manage.py migrate --no-input
    depends_on:
      postgres: {condition: service_healthy}

  bootstrap:
    <<: *jobsvc
    command: python manage.py bootstrap
    environment:
      <<: *environment
      JOBSVC_ADMIN_PASSWORD: ${JOBSVC_ADMIN_PASSWORD:?see docs/compose.md}
      JOBSVC_ADMIN_TOKEN: ${JOBSVC_ADMIN_TOKEN:?see docs/compose.md}
    depends_on:
      migrate: {condition: service_completed_successfully}

  web:
    <<: *process
    command: gunicorn jobsvc.wsgi -c python:jobsvc.gunicorn --bind 0.0.0.0:8000
    ports: ["127.0.0.1:${JOBSVC_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *process
    command: celery -A jobsvc.celery worker -Q jobs -c 8

  archiver:
    <<: *process
    command: celery -A jobsvc.celery worker -Q archive -c 4

  notifier:
    <<: *process
    command: celery -A jobsvc.celery worker -Q webhooks -c 2

  watcher:
    <<: *process
    command: python manage.py watch

  beat:
    <<: *process
    command: celery -A jobsvc.celery beat -s /tmp/beat-schedule

volumes:
  postgres:
  redis:
  data:
