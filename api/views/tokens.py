from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.tenants import (
    IssuedTokenSerializer,
    NewPersonalTokenSerializer,
    NewServiceTokenSerializer,
    TokenSerializer,
)
from api.views.base import PageQuery, TenantView, View, results_of
from jobsvc.tenants import tokens
from jobsvc.tenants.models import Token


def issued(token: Token, secret: str) -> Response:
    data = IssuedTokenSerializer(token, context={"secret": secret}).data
    return Response(data, 201, headers={"Cache-Control": "no-store"})


@extend_schema(tags=["tokens"])
class ServiceTokens(TenantView):
    @extend_schema(
        operation_id="list_service_tokens", parameters=[PageQuery], responses=results_of(TokenSerializer)
    )
    def get(self, request: Request, tenant: str) -> Response:
        """For the tenant's admins."""
        return self.listing(TokenSerializer, *self.page(tokens.service_tokens(self.access), "-created_at"))

    @extend_schema(
        operation_id="create_service_token",
        request=NewServiceTokenSerializer,
        responses={201: IssuedTokenSerializer},
    )
    def post(self, request: Request, tenant: str) -> Response:
        """A token for this tenant alone. It never outranks its maker, or outlives the token that made it."""
        body = self.body(NewServiceTokenSerializer)
        return issued(
            *tokens.create_service_token(self.access, body["name"], body["role"], body["expires_in_days"])
        )


@extend_schema(tags=["tokens"])
class OneServiceToken(TenantView):
    @extend_schema(operation_id="revoke_service_token", responses={204: None})
    def delete(self, request: Request, tenant: str, id: UUID) -> Response:
        """Revokes the token at once, with all the tokens that came of it."""
        tokens.revoke_token(self.caller, tokens.service_tokens(self.access), id)
        return Response(status=204)


@extend_schema(tags=["tokens"])
class PersonalTokens(View):
    @extend_schema(
        operation_id="list_personal_tokens", parameters=[PageQuery], responses=results_of(TokenSerializer)
    )
    def get(self, request: Request) -> Response:
        """The caller's own."""
        return self.listing(TokenSerializer, *self.page(tokens.personal_tokens(self.caller), "-created_at"))

    @extend_schema(
        operation_id="create_personal_token",
        request=NewPersonalTokenSerializer,
        responses={201: IssuedTokenSerializer},
    )
    def post(self, request: Request) -> Response:
        """A token that acts as the caller, in all of their tenants."""
        body = self.body(NewPersonalTokenSerializer)
        return issued(*tokens.create_personal_token(self.caller, body["name"], body["expires_in_days"]))


@extend_schema(tags=["tokens"])
class OnePersonalToken(View):
    @extend_schema(operation_id="revoke_personal_token", responses={204: None})
    def delete(self, request: Request, id: UUID) -> Response:
        """Revokes the token at once, with all the tokens that came of it."""
        tokens.revoke_token(self.caller, tokens.personal_tokens(self.caller), id)
        return Response(status=204)
