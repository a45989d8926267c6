"""A cluster with a real node that has the built image, and what its tests share."""

import json
import socket
import threading
from contextlib import ExitStack, contextmanager
from socketserver import ThreadingTCPServer

import httpx

from sandbox import images, service_image
from sandbox.control_plane import NODE_SOCKET, ControlPlane
from sandbox.nodes import tunnel
from sandbox.nodes.real import RealNode
from sandbox.storage import Provisioner
from sandbox.waiting import wait_for
from tests.deploy.charts import shell_on

# The node has no other busybox.
SETTINGS = {"JOBSVC_HELPER_IMAGE": images.BUSYBOX}
# On a busy machine, all of the node's pods together get the share of one process.
PATIENCE = 600
# A request could meet the server's closing of an idle connection.
NO_REUSE = httpx.Limits(max_keepalive_connections=0)


class IntoNode(socket.socket):
    """Connects to an address in the node's network, by the way that the API server takes."""

    def __init__(self, control_plane):
        super().__init__(socket.AF_UNIX)
        self.entrance = str(control_plane.folder / NODE_SOCKET)

    def connect(self, address):
        super().connect(self.entrance)
        self.sendall("CONNECT {}:{} HTTP/1.1\r\n\r\n".format(*address).encode())
        assert b" 200 " in self.recv(1024)


class Cluster:
    def __init__(self, folder):
        self.control_plane = ControlPlane(folder / "kubernetes")
        self.node, self.provisioner = RealNode(self.control_plane), Provisioner(self.control_plane)
        self.kube = self.control_plane.kube
        self.shell = shell_on(self.control_plane, folder)

    def start(self):
        archive, stores = service_image.archive(), service_image.stores()
        for part in (self.control_plane, self.provisioner, self.node):
            part.start()
        self.node.load(archive)
        self.node.add_image(stores)

    def stop(self):
        with ExitStack() as in_reverse:
            for part in (self.control_plane, self.provisioner, self.node):
                in_reverse.callback(part.stop)

    def behind_service(self, namespace, name):
        """The address and the port to which the Service would send a request."""
        slices = f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices"

        def ready():
            return [
                (endpoint["addresses"][0], each["ports"][0]["port"])
                for each in self.kube.items(slices, labelSelector=f"kubernetes.io/service-name={name}")
                for endpoint in each["endpoints"] or []
                if endpoint["conditions"]["ready"]
            ]

        return wait_for(ready, PATIENCE, f"a pod behind {name}")[0]

    @contextmanager
    def client_for(self, address):
        """An HTTP client for a pod. `kubectl port-forward` would end if one connection were reset."""

        def relay(connection, *_):
            tunnel.relay(connection, IntoNode(self.control_plane), address)

        with ThreadingTCPServer(("127.0.0.1", 0), relay) as server:
            server.daemon_threads = True
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_address[1]}"
            try:
                with httpx.Client(base_url=url, timeout=PATIENCE, limits=NO_REUSE, trust_env=False) as http:
                    wait_for(lambda: http.get("/readyz").is_success, PATIENCE, "the service")
                    yield http
            finally:
                server.shutdown()

    @contextmanager
    def explaining_failures(self, namespace):
        """Adds the state and the logs of the namespace's pods to an error."""
        try:
            yield
        except Exception as error:
            kubectl = f"kubectl --namespace={namespace}"
            logs = f"{kubectl} logs $pod --all-containers --prefix --ignore-errors --tail=30"
            script = (
                f"{kubectl} get pods,events; for pod in $({kubectl} get pods -o name); do {logs} || :; done"
            )
            error.add_note(self.shell(script))
            raise

    def restarts(self, namespace):
        return {
            f"{pod['metadata']['name']}/{each['name']}": json.dumps(each["lastState"])
            for pod in self.kube.pods(namespace)
            for each in containers_of(pod)
            if each["restartCount"]
        }


def containers_of(pod):
    return pod["status"].get("initContainerStatuses", []) + pod["status"].get("containerStatuses", [])
