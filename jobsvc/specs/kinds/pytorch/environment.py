"""The variables by which torch.distributed and torchrun find their peers, as the operator sets them."""

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds.pytorch.rules import CONTAINER, PORT_NAME, SPECS_KEY
from jobsvc.specs.kinds.training_operator import named_port


def environment(manifest: Json, role: str, index: int) -> dict[str, str]:
    name, spec = manifest["metadata"]["name"], manifest["spec"]
    specs = spec[SPECS_KEY]
    nodes = sum(replica["replicas"] for replica in specs.values())
    processes = spec.get("nprocPerNode", "")
    variables = {"PYTHONUNBUFFERED": "1"}
    if "Master" in specs:
        port, address = str(_port(specs["Master"])), f"{name}-master-0"
        rank = str(index + 1 if role == "Worker" else 0)
        variables |= {
            "MASTER_PORT": port,
            "PET_MASTER_PORT": port,
            "MASTER_ADDR": address,
            "PET_MASTER_ADDR": address,
            "WORLD_SIZE": str(nodes * (int(processes) if processes.isdigit() else 1)),
            "RANK": rank,
            "PET_NODE_RANK": rank,
        }
    if processes:
        variables["PET_NPROC_PER_NODE"] = processes
    if "elasticPolicy" in spec:
        return variables | _elastic(name, spec["elasticPolicy"], specs["Worker"])
    return variables | {"PET_NNODES": str(nodes)}


def _elastic(name: str, policy: Json, worker: Json) -> dict[str, str]:
    host = policy.get("rdzvHost", f"{name}-worker-0")
    variables = {
        "PET_RDZV_ENDPOINT": f"{host}:{policy.get('rdzvPort') or _port(worker)}",
        "PET_RDZV_BACKEND": policy.get("rdzvBackend", "c10d"),
        "PET_NNODES": f"{policy['minReplicas']}:{policy['maxReplicas']}",
        "PET_MAX_RESTARTS": policy.get("maxRestarts"),
        "PET_NPROC_PER_NODE": policy.get("nProcPerNode"),
        "PET_RDZV_ID": policy.get("rdzvId"),
        "PET_RDZV_CONF": ",".join(f"{each['key']}={each['value']}" for each in policy.get("rdzvConf", ()))
        or None,
        # The operator sets an empty string, which torchrun cannot read as a number.
        "PET_STANDALONE": "1" if policy.get("standalone") else None,
    }
    return {key: str(value) for key, value in variables.items() if value is not None}


def _port(replica: Json) -> int:
    return named_port(replica, CONTAINER, PORT_NAME)
