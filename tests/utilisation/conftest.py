"""A real Prometheus, which scrapes whatever series a test gives it."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import httpx
import pytest

from jobsvc.tenants.models import Cluster
from sandbox.prometheus import Prometheus, target
from sandbox.state import scratch_folder
from sandbox.waiting import wait_for


class Exporter(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.text().encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Scraped:
    def __init__(self, exporter, prometheus):
        self.exporter, self.url, self.versions = exporter, prometheus.url, count()
        self.http = httpx.Client(base_url=prometheus.url, trust_env=False, timeout=60)

    def serve(self, lines):
        """Returns once Prometheus has scraped them twice. `lines` is called for each scrape."""
        version = next(self.versions)
        self.exporter.text = lambda: "\n".join([*lines(), f'served{{version="{version}"}} 1', ""])
        twice = f'count_over_time(served{{version="{version}"}}[5m]) > 1'
        wait_for(lambda: self.query(twice), 120, "two scrapes")

    def query(self, query):
        return (
            self.http.post("/api/v1/query", data={"query": query}).raise_for_status().json()["data"]["result"]
        )

    def queries_answered(self):
        counter = 'prometheus_http_requests_total{code="200",handler="/api/v1/query"}'
        lines = self.http.get("/metrics").text.splitlines()
        return next(int(line.split()[-1]) for line in lines if line.startswith(counter))


@pytest.fixture(scope="package")
def scraped():
    with scratch_folder() as folder, ThreadingHTTPServer(("127.0.0.1", 0), Exporter) as exporter:
        exporter.text = str
        threading.Thread(target=exporter.serve_forever, daemon=True).start()
        prometheus = Prometheus(folder, [target("test", exporter.server_port)], seconds=1)
        try:
            prometheus.start()
            yield Scraped(exporter, prometheus)
        finally:
            prometheus.stop()
            exporter.shutdown()


@pytest.fixture
def prometheus(scraped, cluster, settings):
    """The cluster's."""
    settings.MEASURE_SECONDS = 1
    Cluster.objects.update(prometheus_url=scraped.url)
    return scraped
