from typing import Any

from rest_framework import serializers

from api.serializers.common import Input
from api.serializers.jobs import JobSummarySerializer
from api.serializers.tenants import BORROWING_HELP, QUOTA_HELP
from jobsvc.tenants.models import Placement


def amounts(help_text: str) -> serializers.DictField:
    return serializers.DictField(child=serializers.CharField(), help_text=help_text)


class QueuedJobSerializer(JobSummarySerializer):
    estimated_start_at = serializers.DateTimeField(allow_null=True, help_text="Null if there is no basis.")

    class Meta(JobSummarySerializer.Meta):
        fields = [*JobSummarySerializer.Meta.fields, "estimated_start_at"]


class CapacitySerializer(serializers.Serializer[Any]):
    cluster = serializers.CharField(source="placement.cluster.name")
    paused_at = serializers.DateTimeField(source="placement.cluster.paused_at", allow_null=True)
    pause_message = serializers.CharField(source="placement.cluster.pause_message", allow_blank=True)
    unreachable_since = serializers.DateTimeField(
        source="placement.cluster.unreachable_since", allow_null=True
    )
    capacity = amounts("What the cluster's ready nodes have, or what an admin has stated.")
    free = amounts("What no job of any tenant holds.")
    lent = amounts("What borrowers hold, which a job within its quota can have too.")
    quota = serializers.DictField(source="placement.quota")
    borrow_up_to = serializers.DictField(source="placement.borrow_up_to")
    in_use = amounts("What this tenant's jobs hold, with what they borrow.")
    borrowed = amounts("What this tenant's jobs borrow.")


class PlacementSerializer(serializers.ModelSerializer[Placement]):
    cluster = serializers.CharField(source="cluster.name")
    quota = serializers.DictField(help_text=QUOTA_HELP)
    borrow_up_to = serializers.DictField(help_text=BORROWING_HELP)
    ready = serializers.BooleanField(source="is_ready", help_text="Its namespace is set up.")

    class Meta:
        model = Placement
        fields = ["cluster", "namespace", "quota", "borrow_up_to", "ready", "last_error"]


class PlacementChangeSerializer(Input):
    quota = serializers.DictField(required=False, help_text=QUOTA_HELP)
    borrow_up_to = serializers.DictField(required=False, help_text=BORROWING_HELP)
    namespace = serializers.CharField(required=False, help_text="An existing one; otherwise one is created.")
