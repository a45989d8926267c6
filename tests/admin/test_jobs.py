from datetime import timedelta

import pytest
from django.contrib import admin as django_admin
from django.db import connection
from django.http import QueryDict
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from jobsvc.admin import dashboard
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import FINAL
from jobsvc.tenants.models import AuditEntry, Cluster, Placement, Tenant
from tests.admin.pages import audited
from tests.manifests import pytorch_job

LIST = "jobs/job/"
ONLY_UNFINISHED = (
    """"state" IN ('awaiting_approval'""",
    """"state" IN ('starting'""",
    """"state" = 'queued\'""",
)
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def add_jobs(tenant, owner):
    def add(*names, state="succeeded", age=timedelta(), **fields):
        at = timezone.now() - age
        fields = {"tenant": tenant, "owner": "owner", "kind": "PyTorchJob", "created_at": at} | fields
        finished_at = at if state in FINAL else None
        return Job.objects.bulk_create(
            Job(name=name, state=state, owner_user=owner.user, finished_at=finished_at, **fields)
            for name in names
        )

    return add


@pytest.fixture
def held(tenant, owner):
    tenant.approval_rules.create(name="all")
    return [owner.submit(pytorch_job(name)) for name in ("first", "second")]


@pytest.mark.parametrize(
    ("action", "state", "message"),
    [
        ("approve", "queued", "Approved by root: as agreed"),
        ("reject", "rejected", "Rejected by root: as agreed"),
        ("cancel", "cancelled", "Cancelled by root."),
    ],
)
def test_an_action_asks_first_and_then_changes_only_the_ticked_jobs(
    admin, owner, held, action, state, message
):
    ticked = {"action": action, "_selected_action": held[0]["id"], "select_across": "1"}
    assert "this job?" in admin.send(LIST, ticked, index="0").text
    assert audited() == []

    admin.send(LIST, ticked, confirmed="1", reason="as agreed")

    assert {"state": state, "message": message}.items() <= owner.job(held[0]).items()
    assert audited() == [(f"job.{action}", "first")]


def test_a_job_that_cannot_be_approved_is_named_and_the_others_are_approved(
    admin, owner, held, platform_admin
):
    own = platform_admin.submit(pytorch_job("own"))
    owner.act(held[0], "cancel")
    said = admin.act(f"{LIST}?state__exact=awaiting_approval", "approve", [job["id"] for job in (*held, own)])
    assert sorted(said) == [
        "Approved 1 job.",
        "first: You cannot approve a job that is cancelled.",
        "own: Nobody approves their own job, or one from a token that they made.",
    ]


def test_jobs_and_audit_entries_cannot_be_edited(admin, held):
    for path, row in ((LIST, held[0]["id"]), ("tenants/auditentry/", AuditEntry.objects.first().pk)):
        for page in ("add/", f"{row}/change/", f"{row}/delete/"):
            assert admin.send(path + page, {"state": "running", "post": "yes"}).status_code == 403


def test_no_page_saves_or_deletes_rows_by_itself(admin):
    assert django_admin.site.check(None) == []
    request = admin.get("").wsgi_request
    for page in django_admin.site._registry.values():
        assert "delete_selected" not in page.get_actions(request)
        assert ("save_model" in vars(type(page))) == page.has_add_permission(request)
        assert ("save_formset" in vars(type(page))) == bool(page.inlines)
        assert ("delete_model" in vars(type(page))) == page.has_delete_permission(request)


def test_search_and_filters(admin, add_jobs, outsider):
    (resnet,) = add_jobs("resnet-50", labels={"team": "a"}, age=timedelta(1))
    add_jobs("bert", owner="resnet", state="queued", kind="MPIJob", tenant=outsider.access.tenant)
    add_jobs("resnet-deleted", deleted_at=timezone.now())

    assert admin.rows(LIST, q="resnet") == ["bert", "resnet-50"]
    for term in (" ResNet-5", resnet.id, "team=a"):
        assert admin.rows(LIST, q=term) == ["resnet-50"]
    for query in (
        {"state__exact": "queued"},
        {"kind": "MPIJob"},
        {"tenant__id__exact": outsider.access.tenant.pk},
    ):
        assert admin.rows(LIST, q="resnet", **query) == ["bert"]
    assert admin.rows(LIST, q="%") == []


@pytest.mark.parametrize("query", [{}, {"q": "sweep"}])
def test_paging_shows_each_job_once_though_they_share_a_time_and_more_arrive(
    admin, add_jobs, monkeypatch, query
):
    monkeypatch.setattr(django_admin.site.get_model_admin(Job), "list_per_page", 2)
    jobs, seen = add_jobs(*(f"sweep-{n}" for n in range(5))), []
    while query is not None:
        page = admin.get(LIST, **query).context["cl"]
        seen += page.result_list
        add_jobs("sweep-late")
        query = QueryDict(page.older_url[1:]).dict() if hasattr(page, "older_url") else None
    assert seen == sorted(jobs, key=lambda job: job.id, reverse=True)


@pytest.mark.parametrize("path", [LIST, "tenants/auditentry/"])
def test_a_damaged_address_leads_to_the_first_page(admin, path):
    for cursor in ("soon", "2026-01-01T00:00Z,x", "1,2,3"):
        assert admin.client.get(f"/admin/{path}", {"before": cursor}).url == f"/admin/{path}?e=1"


def test_the_dashboard(admin, add_jobs, monkeypatch):
    monkeypatch.setattr(dashboard, "MOST_COUNTED", 2)
    Placement.objects.update(quota={"nvidia.com/gpu": "8", "cpu": "4"})
    Cluster.objects.update(polled_at=timezone.now())
    Cluster.objects.create(name="down", unreachable_since=timezone.now(), last_error="timed out")
    Cluster.objects.create(name="forgotten", polled_at=timezone.now() - timedelta(hours=1))
    add_jobs("a", "b", state="running", resources={"nvidia.com/gpu": "2"})
    add_jobs("pending", state="starting", resources={"nvidia.com/gpu": "1"}, age=timedelta(1))
    add_jobs("in-line", state="queued", resources={"nvidia.com/gpu": "4"})
    add_jobs("held", state="awaiting_approval", resources={"nvidia.com/gpu": "8"}, age=timedelta(2))
    add_jobs("c", "d", "e")
    add_jobs("f", state="failed")
    add_jobs("long-ago", state="failed", age=timedelta(2))

    shown = admin.get("").context

    assert [health.split('"')[3] for _, health, _ in shown["clusters"]] == [
        "healthy",
        "unreachable",
        "not_polled",
    ]
    counts = {state: count for state, _, count in shown["unfinished"] + shown["finished"]}
    assert {
        "running": "2",
        "queued": "1",
        "suspended": "0",
        "succeeded": "2+",
        "failed": "1",
    }.items() <= counts.items()
    assert [job.name for job, *_ in shown["waiting"]] == ["held", "pending", "in-line"]
    assert [(use.held, use.queued, use.limit) for use in shown["gpu_uses"]] == [(5, 4, 8)]


@pytest.mark.parametrize(
    ("path", "queries"),
    [
        ("", 21),
        (LIST, 6),
        (f"{LIST}?q=sweep&state__exact=queued&_facets=1&o=1&p=900", 8),
        ("tenants/auditentry/", 4),
        ("tenants/tenant/", 7),
        ("tenants/cluster/", 5),
        ("tenants/token/", 6),
        ("auth/user/", 8),
    ],
)
def test_a_list_takes_a_fixed_number_of_queries_and_never_counts_or_skips_history(
    admin, add_jobs, outsider, path, queries
):
    for tenant in Tenant.objects.all():
        add_jobs("sweep-1", "sweep-2", tenant=tenant, state="queued", resources={"nvidia.com/gpu": "1"})
    with CaptureQueriesContext(connection) as captured:
        assert admin.client.get(f"/admin/{path}").status_code == 200
    assert len(captured) == queries
    for sql in (query["sql"] for query in captured):
        if 'FROM "jobs_job"' in sql or 'FROM "tenants_auditentry"' in sql:
            assert "OFFSET" not in sql
            assert "LIMIT" in sql or any(each in sql for each in ONLY_UNFINISHED), sql


def test_markup_is_shown_as_text(admin, owner, held, tenant):
    job = held[0]["id"]
    Job.objects.update(message=MARKUP, owner=MARKUP, labels={MARKUP: MARKUP})
    Job.objects.filter(pk=job).update(name=MARKUP)
    Cluster.objects.update(unreachable_since=timezone.now(), last_error=MARKUP)
    tenant.approval_rules.create(name=MARKUP)
    token = owner.post("/api/v1/tokens", {"name": MARKUP}).json()["id"]
    ticked = {"action": "reject", "_selected_action": job}
    pages = [admin.get(""), admin.send(LIST, ticked)]
    admin.send(LIST, ticked, confirmed="1", reason=MARKUP)
    pages += map(admin.get, [LIST, "tenants/token/", "tenants/auditentry/"])
    for path, row in {
        LIST: job,
        "tenants/token/": token,
        "tenants/tenant/": tenant.pk,
        "tenants/cluster/": tenant.placement.cluster_id,
        "tenants/auditentry/": AuditEntry.objects.latest("id").pk,
    }.items():
        pages.append(admin.get(f"{path}{row}/change/"))
    admin.send(LIST, ticked, confirmed="1")
    pages.append(admin.get("tenants/cluster/"))  # With the refusal, which names the job.

    for page in pages:
        assert "<img src=x" not in page.text
        assert "&lt;img src=x" in page.text


def test_a_jobs_history_leaves_out_other_jobs_of_its_name(admin, owner, outsider):
    ours, _ = (person.submit(pytorch_job()) for person in (owner, outsider))

    page = admin.client.get(f"/admin/{LIST}{ours['id']}/history/", follow=True)

    assert [entry.detail["id"] for entry in page.context["cl"].result_list] == [ours["id"]]


@pytest.mark.parametrize("path", ["", LIST])
def test_the_why_is_the_one_that_the_api_gives(admin, add_jobs, owner, path):
    (job,) = add_jobs("train", state="starting", message="The job's pods are starting.")
    Cluster.objects.update(unreachable_since=timezone.now())

    assert owner.job({"id": job.id})["message"][:50] in admin.get(path).text


def test_the_audit_is_searched_by_a_jobs_id_and_by_half_an_action(admin, held):
    admin.act(LIST, "approve", [held[0]["id"]])

    def actions(term):
        return [entry.action for entry in admin.get("tenants/auditentry/", q=term).context["cl"].result_list]

    assert actions("approve") == ["job.approve"]
    assert actions(held[0]["id"]) == ["job.approve", "job.submit"]
