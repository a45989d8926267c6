"""The fields that the `pytorch` and `mpi` forms share. They follow the flags of `arena submit`."""

from jobsvc.specs.advice.sizing import DEFAULT_SHARED_MEMORY
from jobsvc.specs.findings import ROOT, FieldPath, Json
from jobsvc.specs.forms import SENT_KEYS, FieldType, FormField
from jobsvc.specs.forms.common import METADATA_FIELDS, NAME, Placer, as_typed, command_arguments, pod_metadata
from jobsvc.specs.forms.durations import DURATION
from jobsvc.specs.forms.nesting import config_map_volumes
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report
from jobsvc.specs.resources import GPU
from jobsvc.specs.schemas import MAX_PODS, QUANTITY, integer, map_of

SHARED_MEMORY = "2Gi"
_SCALARS = map_of({"type": ["string", "integer"], "description": "text; put it in quotes"})


def training_fields(workers_help: str, *own: FormField) -> tuple[FormField, ...]:
    text, text_map, text_list = FieldType.TEXT, FieldType.TEXT_MAP, FieldType.TEXT_LIST
    return (
        NAME,
        FormField("image", text, "The container image.", required=True),
        FormField("command", FieldType.COMMAND, "A shell command, or a list of arguments.", required=True),
        FormField("workers", FieldType.INTEGER, workers_help, 1, schema=integer(1, MAX_PODS)),
        FormField("gpus", FieldType.INTEGER, "NVIDIA GPUs for each worker.", 0, schema=integer()),
        FormField("cpu", FieldType.QUANTITY, "CPUs for each worker, such as 4 or 500m."),
        FormField("memory", FieldType.QUANTITY, "Memory for each worker, such as 16Gi."),
        *own,
        FormField("env", text_map, "Environment variables.", schema=_SCALARS),
        FormField("secret_env", text_list, "Secrets whose keys become environment variables."),
        FormField(
            "devices", text_map, "Other resources for each worker: name and amount.", schema=map_of(QUANTITY)
        ),
        FormField(
            "shared_memory",
            FieldType.QUANTITY,
            f"The size of /dev/shm: {SHARED_MEMORY} unless memory is less; 0 mounts nothing there.",
        ),
        FormField("data", text_map, "PersistentVolumeClaims to mount: name and path."),
        FormField(
            "config_maps", text_map, "ConfigMaps to mount: name and path. They may be in the same file."
        ),
        FormField("secrets", text_map, "Secrets to mount, with a file for each key: name and path."),
        FormField(
            "working_dir", text, "Where the command starts; by default, in its code or where the image says."
        ),
        FormField("shell", text, "The shell that runs a command given as a string.", "sh"),
        FormField(
            "image_pull_policy", text, "When to pull the image.", choices=("Always", "IfNotPresent", "Never")
        ),
        FormField("image_pull_secrets", text_list, "Secrets that hold credentials for the image's registry."),
        FormField("node_selector", text_map, "Labels that a node must have."),
        FormField(
            "tolerations", text_list, "Taints to tolerate, as key, key=value or key=value:Effect; or all."
        ),
        FormField("service_account", text, "The pods' service account."),
        FormField("priority_class", text, "The pods' PriorityClass."),
        FormField("gang", FieldType.BOOLEAN, "Ask that all pods be placed together.", False),
        FormField("queue", text, "The gang scheduler's queue."),
        FormField(
            "retry",
            FieldType.INTEGER,
            "How often all the pods start again after one has failed.",
            0,
            schema=integer(),
        ),
        FormField("running_timeout", text, "Fail the job after this long, such as 2h30m.", schema=DURATION),
        FormField("ttl_after_finished", text, "Remove the pods this long after the end.", schema=DURATION),
        FormField(
            "clean_pod_policy",
            text,
            "Which pods to remove at the end.",
            "Running",
            choices=("None", "Running", "All"),
        ),
        *METADATA_FIELDS,
    )


def shared_fields(*names: str) -> list[FormField]:
    """Some of these fields, for another form."""
    fields = {field.name: field for field in training_fields("")}
    return [fields[name] for name in names]


def pod_template(
    values: Json,
    container_name: str,
    path: FieldPath,
    report: Report,
    *,
    command: bool = True,
    sized: bool = True,
) -> Json:
    """The template at `path`. An MPI worker has no `command`; a launcher is not `sized` with resources."""
    container: Json = {"name": container_name}
    spec: Json = {"containers": [container]}
    in_pod = Placer(values, report, spec, path / "spec")
    in_container = Placer(values, report, container, path / "spec" / "containers" / 0)
    in_container.place("image", "image")
    if command:
        arguments = command_arguments(values["command"], report, values["shell"])
        in_container.place("command", "command", value=arguments)
        if values["command"] == []:
            report.error(ROOT / "command", "required", "is required: a string or a list of arguments")
    in_container.place("working_dir", "workingDir")
    in_container.place("image_pull_policy", "imagePullPolicy")
    place_environment(in_container)
    if sized:
        place_resources(in_container)
    place_volumes(in_pod, in_container, shared_memory=sized)
    in_pod.place("node_selector", "nodeSelector")
    in_pod.place(
        "tolerations", "tolerations", value=[_toleration(text) for text in values["tolerations"] or ()]
    )
    secrets = [{"name": name} for name in values["image_pull_secrets"] or ()]
    in_pod.place("image_pull_secrets", "imagePullSecrets", value=secrets)
    in_pod.place("service_account", "serviceAccountName")
    in_pod.place("priority_class", "priorityClassName")
    metadata = pod_metadata(values, path, report)
    return {"metadata": metadata, "spec": spec} if metadata else {"spec": spec}


def place_environment(container: Placer) -> None:
    variables = [
        {"name": name, "value": as_typed(str(value), ROOT / "env" / name, container.report)}
        for name, value in sorted((container.values["env"] or {}).items())
    ]
    container.place("env", "env", value=variables)
    sources = [{"secretRef": {"name": name}} for name in container.values["secret_env"] or ()]
    container.place("secret_env", "envFrom", value=sources)


def place_resources(container: Placer) -> None:
    for side in ("requests", "limits"):
        container.place("devices", "resources", side)
        container.place("cpu", "resources", side, "cpu")
        container.place("memory", "resources", side, "memory")
        if container.values["gpus"]:
            container.place("gpus", "resources", side, GPU)


def place_volumes(pod: Placer, container: Placer, *, shared_memory: bool) -> None:
    values = pod.values
    mounts: list[tuple[FieldPath, str, Json]] = []
    if shared_memory and (size := _shared_memory(values)):
        source = {"emptyDir": {"medium": "Memory", "sizeLimit": size}}
        mounts.append((ROOT / "shared_memory", "/dev/shm", source))
    for claim, at in sorted((values["data"] or {}).items()):
        mounts.append((ROOT / "data" / claim, at, {"persistentVolumeClaim": {"claimName": claim}}))
    for name, source in config_map_volumes(values["config_maps"] or {}, values[SENT_KEYS]).items():
        mounts.append((ROOT / "config_maps" / name, values["config_maps"][name], source))
    for name, at in sorted((values["secrets"] or {}).items()):
        mounts.append((ROOT / "secrets" / name, at, {"secret": {"secretName": name}}))
    for index, (origin, at, source) in enumerate(mounts):
        name = f"{origin.parts[0]}-{index}".replace("_", "-")
        pod.into.setdefault("volumes", []).append({"name": name, **source})
        container.into.setdefault("volumeMounts", []).append({"name": name, "mountPath": at})
        pod.report.trace(pod.path / "volumes" / index, origin, whole=True)
        pod.report.trace(container.path / "volumeMounts" / index, origin, whole=True)


def _shared_memory(values: Json) -> str | int | None:
    size: str | int | None = values["shared_memory"]
    if size is None:
        # It counts towards the memory limit, so more than that could never be used.
        small = values["memory"] and parse_quantity(values["memory"]) < parse_quantity(SHARED_MEMORY)
        size = values["memory"] if small else SHARED_MEMORY
        if parse_quantity(size) <= DEFAULT_SHARED_MEMORY:
            return None
    return size if parse_quantity(size) else None


def _toleration(text: str) -> Json:
    if text == "all":
        return {"operator": "Exists"}
    taint, _, effect = text.partition(":")
    key, equals, value = taint.partition("=")
    toleration = (
        {"key": key, "operator": "Equal", "value": value} if equals else {"key": key, "operator": "Exists"}
    )
    return toleration | {"effect": effect} if effect else toleration
