import uuid

from django.conf import settings
from django.core.validators import MinValueValidator
from django.db import models
from django.utils.text import capfirst

from jobsvc.cluster.client import ClusterClient, connect
from jobsvc.database.compiled import compiled
from jobsvc.specs.gang import SCHEDULERS
from jobsvc.specs.policy.terms import ACCELERATOR_TAINTS, CLUSTER, ClusterTerms
from jobsvc.specs.resources import Amounts, parse_amounts
from jobsvc.specs.target import GangScheduler
from jobsvc.tenants.models.monitoring import MonitoringFields
from jobsvc.tenants.models.policy import names


class Installation(models.Model):
    """One row. Its id labels all that we create, so that installations can share a cluster."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    only = models.BooleanField(default=True, unique=True)

    def __str__(self) -> str:
        return str(self.id)

    @classmethod
    def current_id(cls) -> str:
        return str((_installations() or cls.objects.get_or_create(only=True))[0].id)


_installations = compiled(Installation.objects.all)


def gang_schedulers() -> dict[str, str]:
    return {name.value: capfirst(SCHEDULERS[name].title) for name in GangScheduler}


def built_in_kinds() -> list[str]:
    return ["batch/v1/jobs"]


def accelerator_taints() -> list[str]:
    return list(ACCELERATOR_TAINTS)


class Cluster(MonitoringFields):
    class Backend(models.TextChoices):
        AUTO = "auto", "The kind's operator where it is installed, otherwise plain pods"
        PODS = "pods", "Plain pods"

    name = models.SlugField(unique=True)
    is_default = models.BooleanField(default=False, help_text="New tenants go here unless told otherwise.")
    kubeconfig = models.CharField(
        max_length=500,
        blank=True,
        help_text="A file's path on the service's hosts. Blank: $KUBECONFIG, or the pod's service account.",
    )
    context = models.CharField(max_length=200, blank=True, help_text="Blank: the file's current context.")
    domain = models.CharField(max_length=100, default="cluster.local", help_text="The cluster's DNS domain.")
    allow_metadata = models.BooleanField(
        "pods may reach the cloud's metadata address",
        default=False,
        help_text="For workload identity. Unless the cloud hides them, pods get the node's credentials too.",
    )
    helper_image = models.CharField(
        max_length=500,
        blank=True,
        help_text="A busybox that unpacks code and reaches volumes. Blank: JOBSVC_HELPER_IMAGE.",
    )

    backend = models.CharField(max_length=20, choices=Backend, default=Backend.AUTO)
    gang_scheduler = models.CharField(
        max_length=20, choices=gang_schedulers, default=GangScheduler.NONE.value
    )
    scheduler_name = models.CharField(
        max_length=63, blank=True, help_text="The gang scheduler's schedulerName, if not its usual one."
    )
    default_queue = models.CharField(
        max_length=253, blank=True, help_text="The gang scheduler's queue for jobs that name none."
    )
    open_taints = names(
        f"Keys of the taints that jobs may tolerate where their tenant's policy says {CLUSTER}.",
        default=accelerator_taints,
    )

    default_backoff_limit = models.PositiveIntegerField(default=6, help_text="For jobs that set none.")
    max_disruptions = models.PositiveIntegerField(
        default=5, help_text="New attempts that a job gets after evictions, preemptions and faulty nodes."
    )
    start_grace_seconds = models.PositiveIntegerField(
        default=300, help_text="How long a start that cannot heal, such as a missing image, is kept trying."
    )
    finish_grace_seconds = models.PositiveIntegerField(
        default=10, help_text="How long the other pods may run on once a job has succeeded."
    )
    leftover_seconds = models.PositiveIntegerField(
        default=3600, help_text="How long a finished job's pods stay, when it sets no TTL."
    )
    spill_seconds = models.PositiveIntegerField(
        default=240, help_text="How long a job waits for nodes here, if it may run on another cluster too."
    )
    capacity = models.JSONField(
        default=dict,
        blank=True,
        help_text='What our jobs may fill, where it is not all that the nodes have: {"nvidia.com/gpu": 64}.',
    )
    concurrency = models.PositiveSmallIntegerField(
        default=5,
        validators=[MinValueValidator(1)],
        help_text="Worker processes that may launch and stop jobs here at the same time.",
    )
    requests_per_second = models.PositiveIntegerField(
        default=1000,
        validators=[MinValueValidator(10)],
        help_text="What those processes may ask of the API server together. Polls and logs come on top.",
    )
    log_reads_per_second = models.PositiveSmallIntegerField(
        default=50,
        validators=[MinValueValidator(1)],
        help_text="How many logs may be copied each second. A copy takes two requests to the API server.",
    )

    paused_at = models.DateTimeField(null=True, editable=False)
    pause_message = models.CharField(max_length=500, blank=True, editable=False)

    # The names of the nodes that new attempts avoid. `jobsvc.nodes` keeps it.
    set_aside_nodes = models.JSONField(
        default=list, db_default=models.Value([], models.JSONField()), editable=False
    )

    # Kept by the poll.
    node_capacity = models.JSONField("what its ready nodes have", default=dict, editable=False)
    nodes_counted_at = models.DateTimeField(null=True, editable=False)
    served = models.JSONField("job kinds served", default=built_in_kinds, editable=False)
    priority_classes = models.JSONField(default=dict, editable=False)
    default_priority = models.IntegerField(default=0, editable=False)
    discovered_at = models.DateTimeField(null=True, editable=False)
    polled_at = models.DateTimeField(null=True, editable=False)
    unreachable_since = models.DateTimeField(null=True, editable=False)
    # The rest after a poll or, during an outage, the pause before the next try.
    next_poll_at = models.DateTimeField(null=True, editable=False)
    last_error = models.TextField(blank=True, editable=False)
    unknown_objects = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"],
                condition=models.Q(is_default=True),
                name="one_default_cluster",
                violation_error_message="Another cluster is the default.",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def terms(self) -> ClusterTerms:
        return ClusterTerms(self.open_taints, self.priority_classes, self.default_priority)

    @property
    def whole(self) -> Amounts:
        """All that our jobs can hold here. A resource that it does not name has no known limit."""
        return parse_amounts(self.node_capacity | self.capacity)

    @property
    def busybox(self) -> str:
        return self.helper_image or str(settings.HELPER_IMAGE)

    @property
    def prometheus(self) -> str:
        is_the_services_own = not (self.kubeconfig or self.context)
        return self.prometheus_url or (str(settings.PROMETHEUS_URL) if is_the_services_own else "")

    def connect(self) -> ClusterClient:
        return connect(self.kubeconfig, self.context)

    def connect_as_worker(self) -> ClusterClient:
        return connect(self.kubeconfig, self.context, self.requests_per_second / self.concurrency)
