"""Borrowing, further clusters, maintenance and offboarding on the admin's pages, and the portal's queue."""

from django.test import Client

from jobsvc.tenants.models import Cluster
from tests.admin.pages import audited, rows_for
from tests.jobs.sharing_fixtures import GPU, passes, submit


def test_a_tenant_is_given_a_borrowing_limit_and_another_cluster(admin, tenant):
    east, page = Cluster.objects.create(name="east"), f"tenants/tenant/{tenant.pk}/change/"
    further = rows_for("placements", {"cluster": east.pk, "quota": f"{GPU} = 2, cpu=4"})

    admin.save(page, quota_gpus="4", borrow_up_to=f"{GPU}=8", **further)

    limits = [({GPU: "4"}, {GPU: "8"}), ({GPU: "2", "cpu": "4"}, {})]
    assert list(tenant.placements.values_list("quota", "borrow_up_to")) == limits
    changes = audited()
    admin.save(page)
    assert audited() == changes
    assert "at least" in str(admin.refused(page, borrow_up_to=f"{GPU}=1"))


def test_a_cluster_is_drained_and_resumed(admin, owner, cluster):
    job = submit(owner, "a", 1)
    passes()
    admin.save(f"tenants/cluster/{cluster.pk}/change/", capacity=f"{GPU}=8")

    admin.act("tenants/cluster/", "drain", [cluster.pk], how="suspend", message="New <drivers>.")

    assert owner.job(job)["reason"] == "drained"
    assert "Paused. New &lt;drivers&gt;." in admin.get("tenants/cluster/").text
    assert admin.act("tenants/cluster/", "resume", [cluster.pk]) == ["Resumed 1 cluster."]
    assert Cluster.objects.values_list("paused_at", "capacity").get() == (None, {GPU: "8"})


def test_offboarding_lists_what_it_will_do_first(admin, owner):
    submit(owner, "waiting", 1)

    asked = admin.client.post(
        "/admin/auth/user/", {"action": "offboard", "_selected_action": [owner.user.pk]}
    )

    assert "cancel the job waiting in vision" in asked.text
    assert owner.get("jobs").status_code == 200
    assert admin.act("auth/user/", "offboard", [owner.user.pk]) == ["Offboarded 1 user."]
    assert owner.get("jobs").status_code == 401


def test_the_portal_shows_the_queue_and_changes_a_priority(owner, platform_admin):
    platform_admin.request("PATCH", "/api/v1/tenants/vision", {"quota": {GPU: 1}})
    *_, last = (submit(owner, name, 1, deadline=600) for name in ("running", "first", "second"))
    passes()
    platform_admin.post("/api/v1/clusters/default/pause", {"message": "Back at <noon>."})
    browser = Client()
    browser.force_login(owner.user)

    browser.post(f"/t/vision/jobs/{last['id']}/prioritise", {"priority": "3"})
    passes()

    page = browser.get("/t/vision/queue")
    assert [entry.job.name for entry, _ in page.context["queued"]] == ["second", "first"]
    assert "Back at &lt;noon&gt;." in page.text
    platform_admin.post("/api/v1/clusters/default/resume")
    assert all(start for _, start in browser.get("/t/vision/queue").context["queued"])
