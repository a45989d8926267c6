"""The real node's configuration files. Paths and addresses are those seen from inside its namespaces."""

import json
from pathlib import Path

from sandbox import images
from sandbox.nodes import PODS_PER_NODE

NAME = "node-1"
NODE_IP = "10.213.0.2"
POD_RANGE = "10.213.4.0/22"
# Where the node sees its own folder, the control plane's and the cache.
HOME, CONTROL_PLANE, CACHE = Path("/run/node"), Path("/run/control-plane"), Path("/run/cache")

CONTAINERD = """
version = 2
root = "{home}/containerd"
state = "/run/containerd"
grpc.address = "{home}/containerd.sock"
plugins."io.containerd.internal.v1.opt".path = "/run/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{pause}"
  restrict_oom_score_adj = true
  disable_apparmor = true
  stats_collect_period = 600
  cni = {{bin_dir = "{tools}/lib/cni", conf_dir = "{home}/cni"}}
"""

COREDNS = f"""
.:53 {{
  bind {NODE_IP}
  kubernetes cluster.local in-addr.arpa {{
    kubeconfig {HOME}/kubeconfig sandbox
    ttl 1
  }}
}}
"""

NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "bridge": "cni0",
            "isDefaultGateway": True,
            "hairpinMode": True,
            "ipam": {"type": "host-local", "subnet": POD_RANGE},
        }
    ],
}

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {
        "anonymous": {"enabled": False},
        "webhook": {"enabled": False},
        "x509": {"clientCAFile": f"{CONTROL_PLANE}/tls.crt"},
    },
    "authorization": {"mode": "AlwaysAllow"},
    "containerRuntimeEndpoint": f"unix://{HOME}/containerd.sock",
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "volumePluginDir": "/run/volume-plugins",
    "clusterDNS": [NODE_IP],
    "clusterDomain": "cluster.local",
    "resolvConf": "",
    "maxPods": PODS_PER_NODE,
    # A full disk on the machine is no reason to evict pods, or to drop images that cannot be pulled again.
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
}


def write(folder: Path, tools: Path) -> None:
    (folder / "containerd.toml").write_text(CONTAINERD.format(home=HOME, tools=tools, pause=images.PAUSE))
    (folder / "Corefile").write_text(COREDNS)
    (folder / "kubelet.json").write_text(json.dumps(KUBELET))
    (folder / "cni").mkdir()
    (folder / "cni/10-pods.conflist").write_text(json.dumps(NETWORK))
