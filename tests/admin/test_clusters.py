import pytest
from django.db import connection

from jobsvc.cluster.connection import Connection
from jobsvc.tenants.models import Cluster
from tests.admin.pages import audited

LIST = "tenants/cluster/"


def check(admin, kubeconfig):
    cluster = Cluster.objects.create(name="east", kubeconfig=str(kubeconfig), served=[])
    (message,) = admin.act(LIST, "check_connection", [cluster.pk], from_row="1")
    return message


def test_a_new_cluster_can_take_over_as_the_default(admin, cluster):
    assert "already exists" in str(admin.refused(f"{LIST}add/", name="default"))
    admin.save(f"{LIST}add/", name="east", is_default="on", gang_scheduler="volcano")
    assert Cluster.objects.values_list("name", "gang_scheduler").get(is_default=True) == ("east", "volcano")
    assert audited() == [("cluster.create", "east")]


def test_a_change_is_saved_and_the_status_cannot_be_edited(admin, cluster):
    Cluster.objects.update(last_error="down")
    admin.save(f"{LIST}{cluster.pk}/change/", concurrency="9", last_error="")
    assert Cluster.objects.values_list("concurrency", "last_error", "is_default").get() == (9, "down", True)
    assert audited() == [("cluster.change", "default")]


def test_only_a_cluster_without_tenants_can_be_deleted(admin, tenant):
    spare = Cluster.objects.create(name="spare")
    assert admin.send(f"{LIST}{tenant.placement.cluster_id}/delete/", {"post": "yes"}).status_code == 403
    assert admin.send(f"{LIST}{spare.pk}/delete/", {"post": "yes"}).status_code == 302
    assert (admin.rows(LIST), audited()) == (["default"], [("cluster.delete", "spare")])


def test_the_check_asks_a_real_api_server_outside_any_transaction(admin, control_plane, monkeypatch):
    depths, call, tests_own = set(), Connection.call, len(connection.atomic_blocks)
    monkeypatch.setattr(
        Connection, "call", lambda *args: depths.add(len(connection.atomic_blocks)) or call(*args)
    )

    assert "answers: Kubernetes v1." in check(admin, control_plane.service_kubeconfig)

    assert "batch/v1/jobs" in Cluster.objects.get().served
    assert depths == {tests_own}


def test_the_check_reports_a_token_that_is_refused(admin, control_plane, tmp_path):
    kubeconfig = control_plane.write_kubeconfig(tmp_path / "kubeconfig", token="expired")
    assert check(admin, kubeconfig) == "Cluster east failed the check: Unauthorized"


@pytest.mark.parametrize(
    "content", [None, b"", b"some notes", b"- a list", b"a: [", b"\xff\xfe\x00", b"clusters: 3"]
)
def test_the_check_reports_a_file_that_is_no_kubeconfig(admin, tmp_path, content):
    if content is not None:
        (tmp_path / "kubeconfig").write_bytes(content)
    assert "cannot load the cluster's credentials" in check(admin, tmp_path / "kubeconfig")


def test_every_setting_of_a_cluster_has_a_field(admin):
    shown = admin.get(f"{LIST}add/").context["adminform"].form.fields
    assert set(shown) == {field.name for field in Cluster._meta.fields if field.editable} - {"id"}
