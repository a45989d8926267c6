FROM python:3.11-slim AS base

FROM base AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
# pip compiles what it installs, which a process could not do on a read-only file system.
COPY requirements.txt ./
RUN python -m venv --without-pip /opt/jobsvc \
    && python -m pip --python /opt/jobsvc/bin/python install --no-deps -r requirements.txt
COPY pyproject.toml README.md ./
COPY jobsvc jobsvc
COPY api api
COPY workers workers
RUN python -m pip wheel --no-deps --wheel-dir dist . \
    && python -m pip --python /opt/jobsvc/bin/python install --no-deps dist/*.whl \
    && python -m pip --python /opt/jobsvc/bin/python check

FROM base
ENV PATH=/opt/jobsvc/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    PYTHONUNBUFFERED=1 HOME=/var/lib/jobsvc JOBSVC_LOG_DIR=/var/lib/jobsvc/job-logs
# Python's official image comes without the standard library's bytecode.
# Group 0 may write the data, so that the image also runs under any other user id.
RUN python -m compileall -q -x '/(tests?|site-packages)/' \
        "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && useradd --uid 10001 --gid 0 --home-dir "$HOME" jobsvc \
    && install -d -o 10001 -g 0 -m 2770 "$HOME" "$JOBSVC_LOG_DIR"
COPY --from=build /opt/jobsvc /opt/jobsvc
WORKDIR /app
COPY manage.py ./
# A checkout made under a strict umask would leave it unreadable.
RUN chmod 644 manage.py
USER 10001

EXPOSE 8000
CMD ["gunicorn", "jobsvc.wsgi", "-c", "python:jobsvc.gunicorn", "--bind", "0.0.0.0:8000"]
