from typing import Any

from rest_framework import serializers


class FigureSerializer(serializers.Serializer[Any]):
    """Null is not known."""

    now = serializers.FloatField(allow_null=True)
    mean = serializers.FloatField(allow_null=True)
    peak = serializers.FloatField(allow_null=True)
    requested = serializers.FloatField(allow_null=True, help_text="Of GPU memory, what the GPUs have.")


class Figures(serializers.Serializer[Any]):
    gpus = serializers.IntegerField()
    cpu_cores = FigureSerializer()
    memory_bytes = FigureSerializer()
    gpu_percent = FigureSerializer()
    gpu_memory_bytes = FigureSerializer()


class PodUseSerializer(Figures):
    name = serializers.CharField()
    role = serializers.CharField()


class JobUseSerializer(Figures):
    id = serializers.UUIDField(source="job.id")
    name = serializers.CharField(source="job.name")
    owner = serializers.CharField(source="job.owner")
    reason = serializers.CharField(source="job.reason")


class UseAdviceSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    message = serializers.CharField()


class UseSampleSerializer(serializers.Serializer[Any]):
    """All pods together since the sample before: the mean of CPU and GPU, and the peak of memory."""

    at = serializers.DateTimeField()
    cpu_cores = serializers.FloatField(allow_null=True)
    memory_bytes = serializers.FloatField(allow_null=True)
    gpu_percent = serializers.FloatField(allow_null=True)
    gpu_memory_bytes = serializers.FloatField(allow_null=True)


class UtilisationSerializer(serializers.Serializer[Any]):
    attempt = serializers.IntegerField(allow_null=True)
    ended = serializers.BooleanField(help_text="The attempt is over, so only means and peaks are left.")
    measured_at = serializers.DateTimeField(allow_null=True)
    note = serializers.CharField(help_text="Why figures are missing, or empty.")
    pods = PodUseSerializer(many=True)
    advice = UseAdviceSerializer(many=True)
    history = UseSampleSerializer(many=True)
