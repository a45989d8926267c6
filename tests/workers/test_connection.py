"""A kubeconfig that changes, and an address that answers as no API server does."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from jobsvc.cluster.client import connect
from jobsvc.cluster.connection import Connection
from jobsvc.cluster.errors import MissingError, UnreachableError
from jobsvc.tenants.access import Caller
from jobsvc.tenants.clusters import check_cluster
from jobsvc.tenants.errors import ConflictError
from jobsvc.tenants.models import Cluster
from workers.observe.poll import poll_cluster


@pytest.fixture
def faults(bench, platform_admin):
    """What the check and a poll each find wrong with the cluster."""

    def look():
        poll_cluster(bench.cluster_id)
        cluster = Cluster.objects.get()
        polled = cluster.last_error if cluster.unreachable_since else ""
        try:
            check_cluster(Caller(platform_admin.user, "admin"), cluster)
        except ConflictError as error:
            return str(error).partition("failed the check: ")[2], polled
        return "", polled

    return look


def test_a_kubeconfig_that_is_repaired_or_deleted_is_noticed(bench, faults, control_plane, tmp_path):
    file = control_plane.write_kubeconfig(tmp_path / "kubeconfig", token="expired")
    bench.configure(kubeconfig=str(file))
    assert faults() == ("Unauthorized", "Unauthorized")

    control_plane.write_kubeconfig(file, token=control_plane.service_token)
    assert faults() == ("", "")

    file.unlink()
    assert all("cannot load the cluster's credentials" in fault for fault in faults())

    control_plane.write_kubeconfig(file, token=control_plane.service_token)
    assert faults() == ("", "")


def test_a_token_file_is_read_again_when_it_changes(control_plane, tmp_path):
    file = control_plane.write_kubeconfig(tmp_path / "kubeconfig")
    config = yaml.safe_load(file.read_text())
    config["users"][0]["user"] = {"tokenFile": "token"}
    file.write_text(yaml.safe_dump(config))
    (tmp_path / "token").write_text("expired")
    client = connect(str(file), "")
    with pytest.raises(UnreachableError, match="Unauthorized"):
        client.version()

    (tmp_path / "token").write_text(f"{control_plane.service_token}\n")
    assert client.version().startswith("v1.")


@pytest.mark.parametrize(
    ("content_type", "body"),
    [("text/html", b"<h1>Log in</h1>"), ("text/plain", b"ok"), ("application/json", b'{"ok": true}')],
)
def test_an_address_that_is_no_api_server_is_unreachable(
    bench, faults, control_plane, tmp_path, content_type, body
):
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        file = control_plane.write_kubeconfig(tmp_path / "kubeconfig", url=url, token="any")
        bench.configure(kubeconfig=str(file))
        try:
            found = faults()
        finally:
            server.shutdown()

    assert all(fault.startswith(f"{url} should answer as a Kubernetes API server") for fault in found)


def test_a_version_that_is_listed_before_it_is_served_leaves_the_cluster_reachable(
    bench, faults, monkeypatch
):
    call = Connection.call

    def while_installing(connection, method, path, *args, **options):
        if path == "/apis/kubeflow.org/v1":
            raise MissingError("HTTP 404 Not Found")
        answer = call(connection, method, path, *args, **options)
        if path == "/apis":
            answer["groups"].append({"versions": [{"groupVersion": "kubeflow.org/v1"}]})
        return answer

    monkeypatch.setattr(Connection, "call", while_installing)
    bench.configure(discovered_at=None)

    assert faults() == ("", "")
    assert "batch/v1/jobs" in Cluster.objects.get().served
