import posixpath
from functools import cached_property
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from jobsvc.cluster.errors import ClusterError
from jobsvc.portal.views.base import TenantPage
from jobsvc.tenants.errors import ConflictError, InvalidError, UnavailableError
from jobsvc.tenants.models import Role
from jobsvc.volumes.files.places import Place, on_volume
from jobsvc.volumes.files.reading import download, list_files
from jobsvc.volumes.managing import create_volume, delete_volume, grow_volume, list_volumes, may_change
from jobsvc.volumes.models import AccessMode

FILES_ON_A_PAGE = 200


class NewVolume(forms.Form):
    name = forms.CharField(max_length=253)
    size = forms.CharField(max_length=100, help_text="Such as 10Gi. It can grow later, but not shrink.")
    storage_class = forms.CharField(max_length=253, required=False, help_text="Blank: the cluster's default.")
    access_mode = forms.ChoiceField(
        choices=[("", "What suits the class"), *AccessMode.choices], required=False
    )
    cluster = forms.CharField(max_length=50, required=False, help_text="Blank: the tenant's first.")


class VolumePage(TenantPage):
    section = "volumes"

    def dispatch(self, request: HttpRequest, *args: object, **kwargs: object) -> HttpResponseBase:
        try:
            return super().dispatch(request, *args, **kwargs)
        except ClusterError:
            return self.refuse(
                UnavailableError("cluster_unreachable", "The cluster did not answer; try again shortly.")
            )

    @property
    def cluster(self) -> str:
        return self.request.GET.get("cluster", "")

    @cached_property
    def place(self) -> Place:
        return on_volume(self.access, self.kwargs["volume"], self.request.GET.get("path", ""), self.cluster)


class Volumes(VolumePage):
    template = "portal/volumes.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        form, has_several = self.form_to_show(NewVolume), len(self.access.tenant.all_placements) > 1
        if not has_several:
            del form.fields["cluster"]
        volumes = [
            (each, jobs, may_change(self.access, each)) for each, jobs in list_volumes(self.access).items()
        ]
        return self.show(volumes=volumes, form=form, has_several_clusters=has_several)

    def post(self, request: HttpRequest) -> HttpResponse:
        self.access.require(Role.SUBMITTER)
        form = NewVolume(request.POST)
        if not form.is_valid():
            return self.send_back()
        try:
            volume = create_volume(self.access, **form.cleaned_data)
        except InvalidError as refusal:
            return self.send_back(**{str(each.path): each.message for each in refusal.errors})
        except ConflictError as refusal:
            return self.send_back(name=refusal.message)
        return self.go("volumes", saying=f"Created {volume}.")


class GrowVolume(VolumePage):
    def post(self, request: HttpRequest) -> HttpResponse:
        volume = grow_volume(
            self.access, self.kwargs["volume"], request.POST.get("size", "").strip(), self.cluster
        )
        return self.go("volumes", saying=f"The size of {volume} is now {volume.shown_size}.")


class DeleteVolume(VolumePage):
    def post(self, request: HttpRequest) -> HttpResponse:
        delete_volume(self.access, self.kwargs["volume"], self.cluster)
        return self.go("volumes", saying=f"Deleted {self.kwargs['volume']}.")


class Browse(VolumePage):
    template = "portal/files.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        listing = list_files(self.place, request.GET.get("after", ""), FILES_ON_A_PAGE)
        parts = [part for part in self.place.shown.split("/") if part not in ("", ".")]
        parts = parts if listing.type == "folder" else parts[:-1]
        folder = "/".join(parts)
        return self.show(
            volume=self.place.subject,
            folder=folder,
            here=self._query(folder),
            top=self._query(""),
            trail=[(part, self._query("/".join(parts[: depth + 1]))) for depth, part in enumerate(parts)],
            entries=[(each, self._query(posixpath.join(folder, each.name))) for each in listing.entries],
            page={"next": listing.has_more and self._query(folder, after=listing.entries[-1].name)},
        )

    def _query(self, path: str, **more: str) -> str:
        return "?" + urlencode({"path": path} | ({"cluster": self.cluster} if self.cluster else {}) | more)


class Download(VolumePage):
    def get(self, request: HttpRequest) -> HttpResponseBase:
        return download(request, self.place)
