from django.conf import settings
from django.http import FileResponse, HttpRequest, HttpResponse

from jobsvc.code.snapshots import download, find_snapshot, snapshots_of, store_snapshot
from jobsvc.portal.views.base import TenantPage
from jobsvc.tenants.errors import InvalidError
from jobsvc.tenants.memory import reserve
from jobsvc.tenants.models import Role


class Snapshots(TenantPage):
    template, section = "portal/code.html", "code"

    def get(self, request: HttpRequest) -> HttpResponse:
        page = self.page_of(snapshots_of(self.access), "-created_at", "-id")
        return self.show(page=page, max_mib=settings.CODE_MAX_BYTES >> 20, keep_days=settings.KEEP_CODE_DAYS)

    def post(self, request: HttpRequest) -> HttpResponse:
        self.access.require(Role.SUBMITTER)
        if not (file := request.FILES.get("archive")):
            raise InvalidError.at("archive", "required", "Choose a .tar.gz file.")
        reserve(self.access.tenant.name, "objects", file.size or 0)
        snapshot = store_snapshot(self.access, file.read())
        return self.go("code", saying=f"Stored the snapshot {snapshot.digest}.")


class Archive(TenantPage):
    def get(self, request: HttpRequest) -> FileResponse:
        return download(find_snapshot(self.access, self.kwargs["id"]))
