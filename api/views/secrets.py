from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.common import Input
from api.views.base import PageQuery, TenantView, results_of
from jobsvc.secrets.managing import decoded, delete_secret, secrets_of, set_secret
from jobsvc.secrets.models import Secret
from jobsvc.specs.findings import ROOT, Finding
from jobsvc.specs.reading import UnreadableError
from jobsvc.tenants.errors import InvalidError
from jobsvc.tenants.models import Role


class Value(serializers.CharField):
    """As it was sent: YAML would have turned 007 or 1e3 into another text."""

    def __init__(self) -> None:
        super().__init__(allow_blank=True, trim_whitespace=False)

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            raise serializers.ValidationError("Must be text; put it in quotes.", "invalid")
        return data


class SecretValuesSerializer(Input):
    data = serializers.DictField(child=Value(), default=dict)  # type: ignore[assignment]
    binary_data = serializers.DictField(child=Value(), default=dict, help_text="Values in base64.")
    shared = serializers.BooleanField(required=False, help_text="Whether every member's jobs may use it.")


class SecretSerializer(serializers.ModelSerializer[Secret]):
    owner = serializers.CharField()

    class Meta:
        model = Secret
        fields = ["name", "keys", "shared", "owner", "updated_at"]


class WhichSecret(serializers.Serializer[Any]):
    shared = serializers.BooleanField(required=False, help_text="Which one, if you have your own as well.")


@extend_schema(tags=["secrets"])
class Secrets(TenantView):
    @extend_schema(
        operation_id="list_secrets", parameters=[PageQuery], responses=results_of(SecretSerializer)
    )
    def get(self, request: Request, tenant: str) -> Response:
        """Your own and the shared ones, with their keys. No route gives a value back."""
        return self.listing(SecretSerializer, *self.page(secrets_of(self.access).order_by("name", "id")))


@extend_schema(tags=["secrets"])
class OneSecret(TenantView):
    @extend_schema(operation_id="set_secret", request=SecretValuesSerializer, responses=SecretSerializer)
    def put(self, request: Request, tenant: str, name: str) -> Response:
        """Makes the secret, or replaces it whole."""
        return self._set(name, is_whole=True)

    @extend_schema(operation_id="add_to_secret", request=SecretValuesSerializer, responses=SecretSerializer)
    def patch(self, request: Request, tenant: str, name: str) -> Response:
        """Makes the secret, or sets these keys in it and keeps the others."""
        return self._set(name, is_whole=False)

    @extend_schema(operation_id="delete_secret", parameters=[WhichSecret], responses={204: None})
    def delete(self, request: Request, tenant: str, name: str) -> Response:
        """Deletes your own of this name, or else the shared one. Running attempts keep their copies."""
        delete_secret(self.access, name, **self.query(WhichSecret))
        return Response(status=204)

    def _set(self, name: str, *, is_whole: bool) -> Response:
        self.access.require(Role.SUBMITTER)
        try:
            body = self.body(SecretValuesSerializer)
        except UnreadableError as error:
            # The reader's own message may quote what it stumbled on.
            where = f" at line {error.position[0]}" if error.position else ""
            message = f"The body cannot be read{where}; send JSON in UTF-8, with each value in quotes."
            raise InvalidError([Finding(ROOT, error.errors[0].code, message)]) from None
        data, shared = (
            body["data"] | decoded(body, "binary_data"),
            body.get("shared", False if is_whole else None),
        )
        secret = set_secret(self.access, name, data, shared=shared, keep_other_keys=not is_whole)
        return Response(SecretSerializer(secret).data)
