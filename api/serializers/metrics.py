from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from jobsvc.metrics.models import Series
from jobsvc.metrics.points import MAX_POINTS, Point, restored
from jobsvc.specs.metrics import as_json


@extend_schema_field({"oneOf": [{"type": "number"}, {"enum": ["NaN", "Infinity", "-Infinity"]}]})
class MetricValue(serializers.Field[float, Any, float | str, Any]):
    def to_representation(self, value: float) -> float | str:
        return as_json(value)


class PointSerializer(serializers.Serializer[Point]):
    number = serializers.IntegerField(help_text="Among all the values of the metric, from 1.")
    step = serializers.IntegerField(allow_null=True, help_text="If the same line had one.")
    at = serializers.DateTimeField()
    value = MetricValue()


class SeriesSerializer(serializers.Serializer[Series]):
    name = serializers.CharField()
    count = serializers.IntegerField(help_text="How many values were printed.")
    last = MetricValue(allow_null=True)
    points = serializers.SerializerMethodField(help_text=f"An even sample of at most {MAX_POINTS}.")

    @extend_schema_field(PointSerializer(many=True))
    def get_points(self, series: Series) -> Any:
        return PointSerializer(restored(series.points), many=True).data  # type: ignore[arg-type]
