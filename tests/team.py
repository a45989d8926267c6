"""A tenant of a running stack, used over HTTP as its people would."""

import uuid

import pytest

from sandbox.waiting import wait_for

FINAL = ("succeeded", "failed", "cancelled", "rejected")
PATIENCE = 180


class Team:
    def __init__(self, stack, **tenant):
        self.stack, self.name = stack, f"t{uuid.uuid4().hex[:8]}"
        self.admin = stack.client()
        created = self.admin.post("/api/v1/tenants", json={"name": self.name, **tenant})
        assert created.status_code == 201, created.text
        self.namespace, self.path = created.json()["namespace"], f"/api/v1/tenants/{self.name}"
        self.token = self.admin.post(f"{self.path}/tokens", json={"name": "ci", "role": "admin"}).json()[
            "token"
        ]
        # Paths are within the tenant: `http.get("jobs")`.
        self.http = stack.client(self.token)
        self.http.base_url = stack.url + self.path

    def submit(self, manifest):
        body = {"content": manifest} if isinstance(manifest, str) else {"json": manifest}
        response = self.http.post("jobs", **body)
        assert response.status_code == 201, response.text
        return response.json()

    def get(self, job, part="", **query):
        return self.http.get(f"jobs/{job['id']}/{part}", params=query).raise_for_status()

    def act(self, job, action):
        return self.http.post(f"jobs/{job['id']}/{action}").raise_for_status().json()

    def until(self, job, timeout=PATIENCE, **expected):
        """The job, once its fields are as expected. Fails at once if it finishes otherwise."""

        def reached():
            current = self.get(job).json()
            if expected.items() <= current.items():
                return current
            assert current["state"] not in FINAL, f"wanted {expected}, but: {self.history(job)}"
            return None

        try:
            return wait_for(reached, timeout, f"{job['name']} to have {expected}")
        except TimeoutError as late:
            raise AssertionError(f"{late}: {self.history(job)}") from None

    def history(self, job):
        events = self.get(job, "events").json()["results"]
        return [
            (event["state"], event["reason"], event["message"])
            for event in events
            if event["source"] == "service"
        ]

    def log(self, job, **query):
        return self.get(job, "logs", **query).text

    def cluster_pods(self, job):
        """By name, as the cluster has them."""
        pods = self.stack.kube.pods(self.namespace, labelSelector=f"jobsvc/job={job['id']}")
        return {pod["metadata"]["name"]: pod for pod in pods}

    def close(self):
        """Frees the node for the next test."""
        for job in self.http.get("jobs", params={"limit": 1000}).json().get("results", []):
            if job["state"] not in FINAL:
                self.http.post(f"jobs/{job['id']}/cancel")
        self.http.close()
        self.admin.close()


@pytest.fixture
def team(stack):
    team = Team(stack)
    yield team
    team.close()


@pytest.fixture(scope="module")
def module_team(session_stack):
    """For a file whose jobs are all submitted at the start, so that they run side by side."""
    team = Team(session_stack)
    yield team
    team.close()


@pytest.fixture(scope="module")
def submitted(module_team, request):
    return {job["name"]: job for job in map(module_team.submit, request.module.JOBS)}


@pytest.fixture
def jobs(submitted, stack):
    """The test file's `JOBS`, submitted once by `module_team`, by name."""
    return submitted
