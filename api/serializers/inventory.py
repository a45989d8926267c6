from typing import Any

from rest_framework import serializers

NAME = "[a-z0-9][-a-z0-9.]{0,252}"
MAX_NAMES = 100


class InventoryQuery(serializers.Serializer[Any]):
    names = serializers.RegexField(
        f"^{NAME}(,{NAME}){{0,{MAX_NAMES - 1}}}$",
        default="",
        help_text="Of Secrets and ConfigMaps to look for, with commas between. Those are not listed.",
        error_messages={"invalid": f"Give up to {MAX_NAMES} names of objects, with commas between."},
    )


class ClusterObjectSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    name = serializers.CharField()
    job = serializers.CharField(allow_blank=True, help_text="The id of the job whose label it has.")
    phase = serializers.CharField(allow_blank=True, help_text="Of a pod.")


class InventorySerializer(serializers.Serializer[Any]):
    objects = ClusterObjectSerializer(many=True)
    errors = serializers.ListField(  # type: ignore[assignment]
        child=serializers.CharField(), help_text="What could not be read. With any, `objects` is incomplete."
    )
