from collections.abc import Mapping
from typing import Any

from rest_framework import serializers


# A request body. A misspelt key is refused, or a tenant could end up without the quota meant for it.
# As a docstring, this would describe every body in the OpenAPI schema.
class Input(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            message = f"Unknown field; the fields are {', '.join(self.fields)}."
            raise serializers.ValidationError({key: [message] for key in sorted(unknown)}, "unknown_field")
        return super().to_internal_value(data)


class FindingSerializer(serializers.Serializer[Any]):
    field = serializers.CharField(allow_blank=True)
    code = serializers.CharField()
    message = serializers.CharField()

    def to_representation(self, finding: dict[str, str]) -> dict[str, str]:
        """They are stored as they are shown, and a bulk has thousands."""
        return {name: finding[name] for name in self._declared_fields}


class ProblemSerializer(serializers.Serializer[Any]):
    type = serializers.CharField()
    title = serializers.CharField()
    status = serializers.IntegerField()
    code = serializers.CharField(help_text="Stable, for programs.")
    detail = serializers.CharField()
    errors = FindingSerializer(many=True)  # type: ignore[assignment]
