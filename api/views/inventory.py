from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.inventory import InventoryQuery, InventorySerializer
from api.views.base import TenantView
from jobsvc.tenants.inventory import take_inventory


@extend_schema(tags=["platform"])
class Objects(TenantView):
    @extend_schema(operation_id="list_objects", parameters=[InventoryQuery], responses=InventorySerializer)
    def get(self, request: Request, tenant: str) -> Response:
        """For platform admins. Asks the cluster what the tenant's namespace holds of jobs."""
        names = [name for name in self.query(InventoryQuery)["names"].split(",") if name]
        return Response(InventorySerializer(take_inventory(self.access, names)).data)
