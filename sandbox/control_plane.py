"""A real Kubernetes control plane on loopback: etcd, the API server and the controller manager."""

import base64
import ipaddress
import json
import signal
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from sandbox import REPOSITORY, chart, programs
from sandbox.kube import Kube, Object
from sandbox.process import Process
from sandbox.state import kept_port, kept_secret, private_folder

# These addresses exist only inside the real node's network namespace.
SERVICE_RANGE = "10.213.1.0/24"
API_SERVICE_IP = "10.213.1.1"
# The API server reaches nodes by HTTP CONNECT on this socket in its folder, never through the network.
NODE_SOCKET = "node.sock"
CLIENT_OPTIONS = ("--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")


class Etcd(Process):
    """Listens on socket files, which only this user can reach. Their names must look like addresses."""

    CLIENTS, PEERS = "etcd:0", "etcd-peer:0"

    def __init__(self, folder: Path, *, durable: bool) -> None:
        options = [
            "--data-dir=etcd",
            f"--listen-client-urls=unix://{self.CLIENTS}",
            f"--advertise-client-urls=unix://{self.CLIENTS}",
            f"--listen-peer-urls=unix://{self.PEERS}",
            f"--unsafe-no-fsync={not durable}",
        ]
        super().__init__([programs.server("etcd"), *options], log=folder / "etcd.log")

    def launch(self) -> None:
        if not self.running:
            for left_by_a_crash in (self.CLIENTS, self.PEERS):
                (self.cwd / left_by_a_crash).unlink(missing_ok=True)
        super().launch()


class ControlPlane:
    """Stop and start `api_server` alone for an outage; the port and the data stay.

    `kubeconfig` and `token` are a cluster admin's. Once it has started, `service_kubeconfig` and
    `service_token` are those of the Helm chart's service account. `source` is the folder with that chart.
    """

    def __init__(
        self,
        folder: Path,
        *,
        durable: bool = False,
        api_options: Sequence[str] = (),
        source: Path = REPOSITORY,
    ) -> None:
        self._source = source
        self.folder = private_folder(folder)
        self.port = kept_port(folder / "port")
        self.url = f"https://127.0.0.1:{self.port}"
        self.token = kept_secret(folder / "token")
        self.certificate, self.key = folder / "tls.crt", folder / "tls.key"
        if not self.certificate.exists():
            _write_certificate(self.certificate, self.key)
        self.kubeconfig = self.write_kubeconfig(folder / "kubeconfig")
        self.service_kubeconfig, self.service_token = folder / "service-kubeconfig", ""
        self.kube = Kube(self.url, self.token, self.certificate)
        (folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        (folder / "egress.json").write_text(json.dumps(_EGRESS))

        self.etcd = Etcd(folder, durable=durable)
        self.api_server = Process(
            [
                programs.server("kube-apiserver"),
                f"--secure-port={self.port}",
                *_API_SERVER_OPTIONS,
                *api_options,
            ],
            log=folder / "kube-apiserver.log",
            ready=self._answers,
            stop_signal=signal.SIGKILL,  # It holds no data, and would wait a minute for open watches.
        )
        self.controller_manager = self._process(
            "kube-controller-manager",
            "--kubeconfig=kubeconfig",
            "--service-account-private-key-file=tls.key",
            "--root-ca-file=tls.crt",
            "--flex-volume-plugin-dir=volume-plugins",
            *CLIENT_OPTIONS,
        )
        # Started by the nodes, so that with none of them a pod's status is left to the test.
        self.scheduler = self._process("kube-scheduler", "--kubeconfig=kubeconfig", *CLIENT_OPTIONS)

    @property
    def processes(self) -> list[Process]:
        return [self.etcd, self.api_server, self.controller_manager]

    def start(self) -> None:
        self.etcd.launch()
        self.api_server.start()
        self.controller_manager.launch()
        if not self.service_token:
            self.service_token = chart.grant_access(self.kube, self._source)
            self.write_kubeconfig(self.service_kubeconfig, token=self.service_token)
        self.controller_manager.wait_until(
            lambda: self.kube.find("/api/v1/namespaces/default/serviceaccounts/default"), "the controllers"
        )

    def stop(self) -> None:
        for process in (self.scheduler, self.controller_manager, self.api_server):
            process.kill()
        self.etcd.stop()

    def write_kubeconfig(self, file: Path, *, url: str | None = None, token: str | None = None) -> Path:
        """Write a self-contained kubeconfig, by default the cluster admin's."""
        authority = base64.b64encode(self.certificate.read_bytes()).decode()
        cluster = {"server": url or self.url, "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": token or self.token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "current-context": "sandbox",
        }
        file.touch(mode=0o600)
        file.write_text(json.dumps(config, indent=2))
        return file

    def keep_only_nodes(self, names: list[str]) -> None:
        """Forget the nodes of an earlier start that had other ones."""
        for node in self.kube.items("/api/v1/nodes"):
            if node["metadata"]["name"] not in names:
                self.kube.delete(f"/api/v1/nodes/{node['metadata']['name']}")

    def _process(self, program: str, *options: str) -> Process:
        return Process([programs.server(program), *options], log=self.folder / f"{program}.log")

    def _answers(self) -> bool:
        self.etcd.check()
        try:
            return self.kube.http.get("/readyz").is_success
        except httpx.TransportError:
            return False


_API_SERVER_OPTIONS = (
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    f"--etcd-servers=unix://{Etcd.CLIENTS}",
    f"--service-cluster-ip-range={SERVICE_RANGE}",
    "--tls-cert-file=tls.crt",
    "--tls-private-key-file=tls.key",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    "--allow-privileged=true",
    "--service-account-key-file=tls.key",
    "--service-account-signing-key-file=tls.key",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--kubelet-client-certificate=tls.crt",
    "--kubelet-client-key=tls.key",
    "--kubelet-preferred-address-types=InternalIP",
    "--egress-selector-config-file=egress.json",
)

_EGRESS: Object = {
    "apiVersion": "apiserver.k8s.io/v1beta1",
    "kind": "EgressSelectorConfiguration",
    "egressSelections": [
        {
            "name": "cluster",
            "connection": {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": NODE_SOCKET}}},
        }
    ],
}


def _write_certificate(certificate: Path, key_file: Path) -> None:
    """One self-signed certificate serves the API, identifies it to the kubelet and signs its tokens."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "sandbox")])
    hosts: list[x509.GeneralName] = [x509.DNSName("localhost"), x509.DNSName("kubernetes.default.svc")]
    hosts += [x509.IPAddress(ipaddress.ip_address(ip)) for ip in ("127.0.0.1", API_SERVICE_IP)]
    now = datetime.now(UTC)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=3650))
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    )
    certificate.write_bytes(signed.public_bytes(pem))
