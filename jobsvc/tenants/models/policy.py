from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models

from jobsvc.specs.policy.terms import ANY, CLUSTER, DEVICE_CLAIM, HOST_NAMESPACES, Level, Policy
from jobsvc.specs.quantities import parse_quantity

DEFAULT = Policy()
a_name = RegexValidator(r"^(\*|[\w.:#/@-]+)\Z", f"Use a whole name, or {ANY} for any; there are no patterns.")
a_registry = RegexValidator(
    r"^(\*|(localhost|[a-zA-Z0-9-]+(?=[.:]))(\.[a-zA-Z0-9-]+)*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*)\Z",
    f"Use {ANY}, or a host with an optional path and no tag, such as docker.io/pytorch.",
)
a_capability = RegexValidator(
    r"^(?!CAP_|ALL\Z)[A-Z_]+\Z", "Use one capability's name, in capitals and without CAP_, such as IPC_LOCK."
)
a_host_path = RegexValidator(
    r"^(/(?!\.\.?(/|\Z))[^/\s,*]+)+\Z", "Use a whole path with no / at its end, such as /mnt/datasets."
)
a_host_namespace = RegexValidator(rf"^({'|'.join(HOST_NAMESPACES)})\Z", f"Use {', '.join(HOST_NAMESPACES)}.")
a_device_claim = RegexValidator(
    rf"^({DEVICE_CLAIM})\Z", "Say what the claim counts for, as in two-gpus=nvidia.com/gpu:2 or fabric=none."
)


def a_quantity(value: str) -> None:
    try:
        parse_quantity(value)
    except ValueError:
        raise ValidationError('Use a quantity such as "100m" or "64Mi".') from None


def any_name() -> list[str]:
    return [ANY]


def open_to_all() -> list[str]:
    return [CLUSTER]


def default_account() -> list[str]:
    return list(DEFAULT.allowed_service_accounts)


def names(help_text: str, validator: RegexValidator = a_name, **options: Any) -> Any:
    name: models.CharField[str, str] = models.CharField(max_length=253, validators=[validator])
    options.setdefault("default", any_name)
    options.setdefault("blank", True)
    return ArrayField(name, help_text=help_text, **options)


class PolicyFields(models.Model):
    """A tenant's `Policy`. Change it through `jobsvc.tenants.policy.set_policy`."""

    pod_security = models.CharField(
        "Pod Security level",
        max_length=20,
        choices=[(level.value, level.value) for level in Level],
        default=DEFAULT.pod_security,
        help_text="Also the label of a namespace that the service created, unless there are exceptions.",
    )
    allowed_capabilities = names("Exceptions to that level, such as IPC_LOCK.", a_capability, default=list)
    allowed_host_paths = names(
        "Exceptions to that level: paths that pods may mount, exactly as written.", a_host_path, default=list
    )
    allowed_host_namespaces = names(
        f"Exceptions to that level: {', '.join(HOST_NAMESPACES)}.", a_host_namespace, default=list
    )
    allowed_registries = names(
        "Hosts, each with an optional path, such as docker.io/pytorch; * is any.", a_registry, blank=False
    )
    allowed_service_accounts = names("Their names; * is any.", default=default_account, blank=False)
    allow_tokens = models.BooleanField(
        "allow service account tokens",
        default=DEFAULT.allow_tokens,
        help_text="Whether pods may hold credentials for the cluster.",
    )
    allow_exec = models.BooleanField(
        "allow reaching into running jobs",
        default=DEFAULT.allow_exec,
        help_text="Commands, forwarded ports, and copies of files that are not on a volume.",
    )
    allowed_secrets = names(
        "Secrets that jobs may use although named like a job's ssh keys or a token, such as git-ssh.",
        default=list,
    )
    allowed_priority_classes = names(
        f"Their names; {CLUSTER} is those not above the default, and * any that does not begin with system-.",
        default=open_to_all,
    )
    allowed_queues = names(
        "Their names; * is any. Without *, the first is the default. Blank: the cluster's default queue.",
        default=list,
    )
    allowed_tolerations = names(
        f"Keys of taints; {CLUSTER} is the cluster's open ones, * any but those of control planes and unfit "
        "nodes, and all every one.",
        default=open_to_all,
    )
    allowed_storage_classes = names("For claims that a job has made for it; * is any.")
    allowed_volume_types = names(
        "Inline volumes that the node mounts: types such as nfs, or CSI drivers; * is any.", default=list
    )
    allowed_runtime_classes = names("Their names; * is any.", default=list)
    allowed_networks = names("Multus networks, as NAME or NAMESPACE/NAME; * is any.", default=list)
    allowed_device_claims = names(
        "Claims or their templates, as NAME=RESOURCE:COUNT or NAME=none; * is any other, counted as nothing.",
        a_device_claim,
        default=list,
    )
    max_priority = models.PositiveIntegerField(
        default=DEFAULT.max_priority, help_text="The highest jobsvc/priority."
    )
    default_run_seconds = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="The deadline of a job that sets none. Blank: the longest run time.",
    )
    max_run_seconds = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="The longest deadline. Blank: none.",
    )
    stall_timeout = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="The seconds of silence that end an attempt, for a job that sets none. Blank: never.",
    )
    idle_gpu_seconds = models.PositiveIntegerField(
        "idle GPU seconds",
        default=DEFAULT.idle_gpu_seconds,
        db_default=DEFAULT.idle_gpu_seconds,
        validators=[MinValueValidator(1)],
        help_text="A job whose GPUs are all idle for so long is flagged, and its owner is told.",
    )
    max_idle_gpu_seconds = models.PositiveIntegerField(
        "max idle GPU seconds",
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="A job whose GPUs are all idle for so long is stopped. Blank: never.",
    )
    max_grace_seconds = models.PositiveIntegerField(
        default=DEFAULT.max_grace_seconds, help_text="The longest terminationGracePeriodSeconds."
    )
    default_cpu = models.CharField(
        "default CPU",
        max_length=20,
        blank=True,
        default=DEFAULT.default_cpu,
        validators=[a_quantity],
        help_text="The request of a container that has none.",
    )
    default_memory = models.CharField(
        max_length=20,
        blank=True,
        default=DEFAULT.default_memory,
        validators=[a_quantity],
        help_text="The request of a container that has none.",
    )

    class Meta:
        abstract = True

    def clean(self) -> None:
        if self.max_run_seconds and (self.default_run_seconds or 0) > self.max_run_seconds:
            message = f"Use at most the longest run time, {self.max_run_seconds}."
            raise ValidationError({"default_run_seconds": message})


POLICY_FIELDS = tuple(field.name for field in PolicyFields._meta.fields)
