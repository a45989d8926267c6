"""The Compose file as one pod, which stands in for a Docker engine."""

from sandbox import service_image
from tests.deploy.charts import CLAIM, containers


def pod_of(services, kubeconfig_secret, settings):
    """Each service keeps its command, environment, user, mounts and health check.

    The containers share an address, to which the services' names lead. What a service depends on is an
    init container, and so is ready before it starts.
    """
    own = {name: container(name, each, settings) for name, each in services.items()}
    # The official image's entry point is not here. The chart's command makes the same database.
    like_the_charts = containers(CLAIM, "--set=postgresql.enabled=true")["postgresql"]
    own["postgres"]["command"] = like_the_charts["command"]
    own["postgres"]["env"].append({"name": "PGDATA", "value": "/tmp/data"})
    own["redis"]["workingDir"] = "/tmp"
    stores = [own.pop(name) | {"restartPolicy": "Always"} for name in ("postgres", "redis")]
    # Docker fills a new volume from the image, with its owner and its modes.
    (data,) = (each["target"] for each in services["web"]["volumes"] if each["type"] == "volume")
    fill_volume = {
        "name": "fill-volume",
        "image": service_image.SERVICE,
        "command": ["cp", "--archive", f"{data}/.", "/volume"],
        "securityContext": {"runAsUser": 0},
        "volumeMounts": [{"name": "volume", "mountPath": "/volume"}],
    }
    spec = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 1,
        "hostAliases": [{"ip": "127.0.0.1", "hostnames": list(services)}],
        "initContainers": [fill_volume, *stores, own.pop("migrate"), own.pop("bootstrap")],
        "containers": list(own.values()),
        "volumes": [
            {"name": "volume", "emptyDir": {}},
            {"name": "bind", "secret": {"secretName": kubeconfig_secret}},
        ],
    }
    return {"apiVersion": "v1", "kind": "Pod", "spec": spec}


def container(name, service, settings):
    environment = service.get("environment", {}) | settings
    result = {
        "name": name,
        "image": service_image.STORES,
        "args": service.get("command") or [],
        "env": [{"name": key, "value": value} for key, value in environment.items()],
        "securityContext": {"runAsUser": service_image.STORES_USER},
    }
    if check := service.get("healthcheck"):
        probe = {"exec": {"command": check["test"][1:]}}
        result["startupProbe"] = probe | {"periodSeconds": 2, "timeoutSeconds": 30, "failureThreshold": 300}
    if "build" in service:
        user, group = map(int, service["user"].split(":"))
        result["image"] = service_image.SERVICE
        result["securityContext"] = {
            "runAsUser": user,
            "runAsGroup": group,
            "allowPrivilegeEscalation": "no-new-privileges:true" not in service["security_opt"],
            "capabilities": {"drop": service["cap_drop"]},
        }
        result["volumeMounts"] = [
            {"name": each["type"], "mountPath": each["target"]}
            | ({"subPath": "kubeconfig"} if each["type"] == "bind" else {})
            for each in service["volumes"]
        ]
    return result
