from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from api.serializers.common import Input
from jobsvc.nodes.models import Node, NodeFault
from jobsvc.nodes.suspects import FAULTS_SHOWN, Status, evidence_against

STATUSES = ", ".join(Status)


class NodeQuery(serializers.Serializer[Any]):
    cluster = serializers.SlugField(required=False)
    status = serializers.ChoiceField([each.value for each in Status], required=False)


class SetAsideSerializer(Input):
    note = serializers.CharField(default="", allow_blank=True, max_length=500, help_text="For other admins.")


class NodeSerializer(serializers.ModelSerializer[Node]):
    cluster = serializers.CharField(source="cluster.name")
    status = serializers.CharField(help_text=f"One of {STATUSES}.")
    jobs = serializers.IntegerField(help_text="How many have evidence against it that counts.")
    tenants = serializers.IntegerField(help_text="How many those jobs belong to.")
    last_fault_at = serializers.DateTimeField(allow_null=True)

    class Meta:
        model = Node
        fields = [
            *("name", "cluster", "status", "jobs", "tenants", "last_fault_at"),
            *("set_aside_at", "set_aside_by", "note"),
        ]


class NodeFaultSerializer(serializers.ModelSerializer[NodeFault]):
    tenant = serializers.CharField(source="tenant.name")
    source = serializers.CharField(help_text="`cluster`, or `log` for a job's own text.")  # type: ignore[assignment]
    doubt = serializers.CharField(allow_blank=True, help_text="Why it does not count, if it does not.")

    class Meta:
        model = NodeFault
        fields = [
            "at",
            "tenant",
            "job_id",
            "job_name",
            "attempt",
            "pod",
            "reason",
            "source",
            "detail",
            "doubt",
        ]


class NodeDetailSerializer(NodeSerializer):
    faults = serializers.SerializerMethodField(help_text=f"The latest {FAULTS_SHOWN}, the latest first.")

    class Meta(NodeSerializer.Meta):
        fields = [*NodeSerializer.Meta.fields, "faults"]

    @extend_schema_field(NodeFaultSerializer(many=True))
    def get_faults(self, node: Node) -> Any:
        return NodeFaultSerializer(evidence_against(node), many=True).data
