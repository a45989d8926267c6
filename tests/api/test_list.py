from urllib.parse import quote, urlsplit

import pytest

from tests.manifests import pytorch_job


def names(response):
    assert response.status_code == 200, response.content
    return [job["name"] for job in response.json()["results"]]


@pytest.fixture
def jobs(owner, teammate, outsider):
    outsider.submit(pytorch_job("foreign", labels={"sweep": "lr"}))
    first = owner.submit(pytorch_job("a", labels={"sweep": "lr", "model": "vit"}))
    owner.act(owner.submit(pytorch_job("b", labels={"sweep": "lr"})), "cancel")
    teammate.submit(pytorch_job("c", labels={"sweep": "decay"}))
    return first


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "cba"),
        ("state=cancelled", "b"),
        ("state=queued,cancelled", "cba"),
        ("state=queued&state=cancelled", "cba"),
        ("kind=pytorchjob", "cba"),
        ("kind=PyTorch", "cba"),
        ("kind=MPIJob", ""),
        ("name=a", "a"),
        ("owner=teammate", "c"),
        ("label=sweep=lr", "ba"),
        ("label=sweep=lr,model=vit", "a"),
        ("label=model=vit&label=sweep=lr", "a"),
        ("label=model", "a"),
        ("label=model = vit", "a"),
    ],
)
def test_filters(owner, jobs, query, expected):
    assert names(owner.get(f"jobs?{query}")) == list(expected)


@pytest.mark.parametrize(
    ("term", "expected"),
    [("ResNet", ["tune-resnet", "resnet-50"]), ("50", ["resnet-50"]), ("t-5", ["resnet-50"]), ("r%t", [])],
)
def test_search_finds_a_part_of_the_name(owner, term, expected):
    for name in ("resnet-50", "tune-resnet"):
        owner.submit(pytorch_job(name))

    assert names(owner.get(f"jobs?search={quote(term)}")) == expected


def test_search_finds_an_id(owner, jobs):
    assert names(owner.get(f"jobs?search={jobs['id']}")) == ["a"]


def test_created_after(owner, jobs):
    assert names(owner.get(f"jobs?created_after={quote(jobs['created_at'])}")) == ["c", "b"]


@pytest.mark.parametrize("query", ["state=done", "created_after=yesterday", "limit=0", "name=%00"])
def test_a_bad_filter_is_named(owner, query):
    response = owner.get(f"jobs?{query}")

    assert response.status_code == 400
    assert response.json()["errors"][0]["field"] == query.partition("=")[0]


def test_pages_are_stable_while_jobs_arrive(owner, jobs):
    first = owner.get("jobs?limit=2")
    owner.submit(pytorch_job("d"))
    address = urlsplit(first.json()["next"])
    second = owner.get(f"{address.path}?{address.query}")

    assert (names(first), names(second), second.json()["next"]) == (["c", "b"], ["a"], None)
    assert "manifest" not in first.json()["results"][0]


def test_a_list_takes_the_same_queries_for_any_number_of_jobs(owner, jobs, django_assert_num_queries):
    with django_assert_num_queries(4):
        assert len(names(owner.get("jobs/"))) == 3


def test_another_tenants_job_is_not_found_by_either_path(outsider, jobs):
    assert outsider.get(f"jobs/{jobs['id']}").status_code == 404
    assert outsider.get(f"/api/v1/tenants/vision/jobs/{jobs['id']}").status_code == 404


def test_an_unknown_route_is_a_problem_too(owner):
    response = owner.post("jobs/not-an-id/cancel")

    assert (response.status_code, response["Content-Type"]) == (404, "application/problem+json")
