from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from api.serializers.common import Input
from jobsvc.jobs.models import Job
from jobsvc.volumes.models import AccessMode, Volume

USERS_SHOWN = 20


class ClusterQuery(serializers.Serializer[Any]):
    cluster = serializers.CharField(
        default="", allow_blank=True, help_text="Needed only if several clusters have a volume of this name."
    )


class VolumeSizeSerializer(Input):
    size = serializers.CharField(max_length=100, help_text="Such as 10Gi.")


class NewVolumeSerializer(VolumeSizeSerializer):
    name = serializers.CharField(max_length=253)
    storage_class = serializers.CharField(
        default="", allow_blank=True, max_length=253, help_text="The cluster's default one by default."
    )
    access_mode = serializers.ChoiceField(
        AccessMode.values, default="", help_text="By default, what suits the storage class."
    )
    cluster = serializers.CharField(default="", allow_blank=True, help_text="The tenant's first by default.")


class VolumeUserSerializer(serializers.ModelSerializer[Job]):
    class Meta:
        model = Job
        fields = ["id", "name", "state", "owner"]


class VolumeSerializer(serializers.ModelSerializer[Volume]):
    """A PersistentVolumeClaim in the tenant's namespace."""

    size = serializers.CharField(source="shown_size")
    capacity = serializers.CharField(source="shown_capacity", allow_blank=True, help_text="What it has now.")
    cluster = serializers.CharField(source="placement.cluster.name")
    access_modes = serializers.ListField(child=serializers.CharField())
    used_by = serializers.SerializerMethodField(
        help_text=f"The first {USERS_SHOWN} unfinished jobs that mount it."
    )
    used_by_count = serializers.SerializerMethodField()

    class Meta:
        model = Volume
        fields = [
            *("name", "size", "capacity", "status", "message", "storage_class", "access_modes", "cluster"),
            *("made_by", "created_at", "used_by", "used_by_count"),
        ]

    @extend_schema_field(VolumeUserSerializer(many=True))
    def get_used_by(self, volume: Volume) -> Any:
        return VolumeUserSerializer(self.context["users"][volume][:USERS_SHOWN], many=True).data

    def get_used_by_count(self, volume: Volume) -> int:
        return len(self.context["users"][volume])
