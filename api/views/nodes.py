from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.nodes import NodeDetailSerializer, NodeQuery, NodeSerializer, SetAsideSerializer
from api.views.base import View, results_of
from jobsvc.nodes.suspects import clear, find_node, known_nodes, set_aside

FILTERS = {"cluster": "cluster__name", "status": "status"}


@extend_schema(tags=["platform"])
class Nodes(View):
    @extend_schema(operation_id="list_nodes", parameters=[NodeQuery], responses=results_of(NodeSerializer))
    def get(self, request: Request) -> Response:
        """For platform admins. The nodes that jobs have failed of or that are set aside, the worst first."""
        nodes = known_nodes(self.caller)
        wanted = {FILTERS[name]: value for name, value in self.query(NodeQuery).items()}
        return self.listing(NodeSerializer, nodes.filter(**wanted))


@extend_schema(tags=["platform"])
class OneNode(View):
    @extend_schema(operation_id="get_node", responses=NodeDetailSerializer)
    def get(self, request: Request, cluster: str, node: str) -> Response:
        """For platform admins. A node with the evidence against it."""
        return Response(NodeDetailSerializer(find_node(self.caller, cluster, node)).data)


@extend_schema(tags=["platform"])
class SetAside(View):
    @extend_schema(operation_id="set_node_aside", request=SetAsideSerializer, responses=NodeSerializer)
    def post(self, request: Request, cluster: str, node: str) -> Response:
        """For platform admins. New attempts of all tenants avoid the node until it is cleared."""
        self.caller.require_platform_admin()
        note = self.body(SetAsideSerializer)["note"]
        return Response(NodeSerializer(set_aside(self.caller, cluster, node, note)).data)


@extend_schema(tags=["platform"])
class Clear(View):
    @extend_schema(operation_id="clear_node", request=None, responses={204: None})
    def post(self, request: Request, cluster: str, node: str) -> Response:
        """For platform admins. The node is used again, and the evidence against it is dropped."""
        clear(self.caller, cluster, node)
        return Response(status=204)


routes = [
    path("nodes", Nodes.as_view()),
    path("clusters/<slug:cluster>/nodes/<str:node>", OneNode.as_view()),
    path("clusters/<slug:cluster>/nodes/<str:node>/set-aside", SetAside.as_view()),
    path("clusters/<slug:cluster>/nodes/<str:node>/clear", Clear.as_view()),
]
