FROM python:3.11-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 JOBSVC_LOG_DIR=/var/lib/jobsvc/job-logs
WORKDIR /app

COPY requirements.txt ./
RUN pip install -r requirements.txt
COPY pyproject.toml README.md manage.py ./
COPY jobsvc jobsvc
COPY api api
COPY workers workers
RUN pip install --no-deps --editable .

# Group 0 may write the data, so that the image also runs under any other user id.
RUN useradd --uid 10001 --gid 0 --home-dir /var/lib/jobsvc jobsvc \
    && install -d -o 10001 -g 0 -m 2770 /var/lib/jobsvc "$JOBSVC_LOG_DIR"
ENV HOME=/var/lib/jobsvc
USER 10001

EXPOSE 8000
CMD ["gunicorn", "jobsvc.wsgi", "-c", "python:jobsvc.gunicorn", "--bind", "0.0.0.0:8000"]
