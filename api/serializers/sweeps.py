from collections.abc import Sequence
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from api.serializers.common import FindingSerializer, Input
from api.serializers.metrics import MetricValue
from api.views.base import PageQuery
from jobsvc.specs.findings import Json
from jobsvc.specs.metrics import NAME_RULE, is_metric_name
from jobsvc.specs.schemas import INT32_MAX
from jobsvc.specs.sweeps import MAX_TRIALS
from jobsvc.sweeps.curves import Curve, Curves
from jobsvc.sweeps.models import Goal, Sweep, Trial
from jobsvc.sweeps.queries import TRIAL_STATES, Result, best_of, counts_of
from jobsvc.sweeps.submitting import DEFAULT_PARALLEL, MAX_PARALLEL


class ObjectiveSerializer(Input):
    name = serializers.CharField()
    goal = serializers.ChoiceField(Goal.choices)

    def validate_name(self, name: str) -> str:
        if not is_metric_name(name):
            raise serializers.ValidationError(f"Use {NAME_RULE}.")
        return name


class NewSweepSerializer(Input):
    name = serializers.CharField(required=False, max_length=63, help_text="The job's name by default.")
    job = serializers.JSONField(
        help_text="A manifest or a short form; a list of it and its ConfigMaps; or the text of such a file."
    )
    parameters = serializers.JSONField(
        required=False, allow_null=True, help_text='A grid, as in `{"LR": [0.1, 0.01]}`.'
    )
    points = serializers.JSONField(
        required=False,
        allow_null=True,
        help_text='Or a list, as in `[{"LR": 0.1}]`, or the text of a CSV file.',
    )
    indexes = serializers.JSONField(
        required=False, allow_null=True, help_text="Or ranges, as in `0-99` or `1,5,10-20:2`."
    )
    max_parallel = serializers.IntegerField(
        default=DEFAULT_PARALLEL, allow_null=True, min_value=1, max_value=MAX_PARALLEL
    )
    metric = ObjectiveSerializer(required=False, allow_null=True, help_text="What makes a trial the best.")


class SweepChangeSerializer(Input):
    max_parallel = serializers.IntegerField(min_value=1, max_value=MAX_PARALLEL)


class ChosenTrialsSerializer(Input):
    trials = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=INT32_MAX),
        required=False,
        max_length=MAX_TRIALS,
        help_text="The numbers of the trials to cancel. Left out, the whole sweep is cancelled.",
    )


class BestSerializer(serializers.Serializer[Trial]):
    job = serializers.UUIDField(source="job_id", allow_null=True, help_text="Null once it is deleted.")
    name = serializers.CharField()
    number = serializers.IntegerField()
    parameters = serializers.DictField()
    value = serializers.FloatField()


class SweepSerializer(serializers.ModelSerializer[Sweep]):
    tenant = serializers.CharField(source="tenant.name")
    parameter_names = serializers.ListField(child=serializers.CharField())
    metric_names = serializers.ListField(child=serializers.CharField())
    metric = serializers.SerializerMethodField()
    counts = serializers.SerializerMethodField(help_text="Trials by state. A `pending` one has no job yet.")
    best = serializers.SerializerMethodField(help_text="So far, of the trials that have succeeded.")
    resources = serializers.DictField(child=serializers.CharField(), help_text="Of one trial.")
    warnings = FindingSerializer(many=True)

    class Meta:
        model = Sweep
        fields = [
            *("id", "name", "kind", "tenant", "owner", "state", "message", "size", "max_parallel"),
            *("parameter_names", "metric_names", "metric", "counts", "best"),
            *("resources", "warnings", "created_at", "finished_at"),
        ]

    @extend_schema_field(ObjectiveSerializer(allow_null=True))
    def get_metric(self, sweep: Sweep) -> Json | None:
        return {"name": sweep.metric, "goal": sweep.goal} if sweep.metric else None

    def get_counts(self, sweep: Sweep) -> dict[str, int]:
        return dict(self.context["counts"][sweep.id])

    @extend_schema_field(BestSerializer(allow_null=True))
    def get_best(self, sweep: Sweep) -> Json | None:
        best = self.context["best"].get(sweep.id)
        return BestSerializer(best).data if best else None


class SweepQuery(PageQuery):
    name = serializers.CharField(required=False)


class OrderQuery(serializers.Serializer[Any]):
    sort = serializers.CharField(
        default="", help_text="`number`, `state`, a parameter or a metric; with `-` before it, highest first."
    )
    state = serializers.ChoiceField(TRIAL_STATES, default="")


class CurveQuery(OrderQuery):
    metric = serializers.CharField(default="", help_text="The sweep's own by default.")


class TrialQuery(OrderQuery, PageQuery):
    format = serializers.ChoiceField(["csv"], required=False, help_text="All the trials, as CSV.")


class TrialSerializer(serializers.Serializer[Result]):
    number = serializers.IntegerField(source="trial.number")
    name = serializers.CharField(source="trial.name")
    job = serializers.UUIDField(source="trial.job_id", allow_null=True)
    state = serializers.CharField(help_text="`pending`, or a job's state.")
    message = serializers.CharField(allow_blank=True)
    parameters = serializers.DictField(source="trial.parameters")
    metrics = serializers.DictField(child=MetricValue(), help_text="The latest value of each.")


class CurveSerializer(serializers.Serializer[Curve]):
    number = serializers.IntegerField(source="trial.number")
    name = serializers.CharField(source="trial.name")
    points = serializers.ListField(child=serializers.ListField(child=MetricValue()), help_text="Pairs.")


class CurvesSerializer(serializers.Serializer[Curves]):
    metric = serializers.CharField(allow_blank=True)
    along = serializers.CharField(
        help_text="What the first of each pair is: a `step`, or the value's `number`."
    )
    limit = serializers.FloatField(allow_null=True, help_text="Larger values would flatten the other curves.")
    results = CurveSerializer(many=True)


def show_sweeps(sweeps: Sequence[Sweep]) -> Any:
    context = {"counts": counts_of(sweeps), "best": best_of(sweeps)}
    return SweepSerializer(sweeps, many=True, context=context).data
