"""How plain pods find each other: by `<pod>.<job>.<namespace>.svc`, under the job's headless Service."""

from jobsvc.specs.findings import Json
from jobsvc.specs.pods import NO_GPUS, add_env, find_container
from jobsvc.specs.target import SERVICE, Target
from jobsvc.specs.trees import clone

WAIT_SECONDS = 600

# Never fails: when the wait is over, the program's own error says more than ours could.
_WAIT_SCRIPT = """\
trap 'exit 143' TERM
if command -v getent >/dev/null; then resolves() { getent hosts "$1"; }
elif command -v nslookup >/dev/null; then resolves() { nslookup "$1" | grep '^Name'; }
elif command -v python3 >/dev/null; then
  resolves() { python3 -c 'import socket, sys; socket.getaddrinfo(sys.argv[1], 0)' "$1"; }
else echo "This image has no getent, nslookup or python3, so it cannot wait for $1."; exit 0
fi
echo "Waiting for $1."
tries=0
until resolves "$1" >/dev/null 2>&1; do
  tries=$((tries + 1))
  if [ "$tries" -ge "$2" ]; then echo "$1 still does not resolve; starting anyway."; exit 0; fi
  sleep 1
done
"""


def job_domain(job_name: str, target: Target) -> str:
    return f"{job_name}.{target.namespace}.svc.{target.cluster_domain}"


def headless_service(name: str, selector: Json) -> Json:
    # Peers must resolve each other before any of them is ready.
    spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": selector}
    return SERVICE.new({"name": name}, spec)


def join_job_network(pod_spec: Json, pod_name: str, job_name: str, target: Target) -> None:
    """torchrun's rendezvous is hosted by the pod whose own host name is the endpoint's, so we set it."""
    pod_spec |= {"hostname": pod_name, "subdomain": job_name}
    searches = pod_spec.setdefault("dnsConfig", {}).setdefault("searches", [])
    if (domain := job_domain(job_name, target)) not in searches:
        searches.append(domain)
    if pod_spec.get("hostNetwork") and pod_spec.get("dnsPolicy", "ClusterFirst") == "ClusterFirst":
        pod_spec["dnsPolicy"] = "ClusterFirstWithHostNet"


def wait_for_host(pod: Json, host: str, name: str, *, like: str, seconds: int = WAIT_SECONDS) -> None:
    """Adds an init container that waits for a fully qualified name."""
    add_init_script(pod, name, _WAIT_SCRIPT, host, str(seconds), like=like)


def add_init_script(pod: Json, name: str, script: str, *arguments: str, like: str) -> Json:
    """Adds and returns an init container that runs a shell script, made from the container named `like`.

    With that container's image, nothing more is pulled. With its CPU and memory, the pod's requests and QoS
    class stay as they are, and a LimitRange finds nothing to add.
    """
    _, model = find_container(pod, like)
    shared: Json = {
        key: clone(model[key]) for key in ("image", "imagePullPolicy", "securityContext") if key in model
    }
    shared["resources"] = {
        side: {resource: amount for resource, amount in amounts.items() if resource in ("cpu", "memory")}
        for side, amounts in model.get("resources", {}).items()
        if side != "claims"
    }
    init_containers = pod["spec"].setdefault("initContainers", [])
    taken = {container["name"] for container in init_containers + pod["spec"]["containers"]}
    while name in taken:
        name += "-x"
    container = {"name": name, "command": ["sh", "-c", script, name, *arguments], **shared}
    add_env(container, NO_GPUS)
    init_containers.append(container)
    return container
