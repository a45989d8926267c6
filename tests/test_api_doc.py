import re

from api import urls
from sandbox import REPOSITORY


def test_the_manual_names_every_route():
    manual = (REPOSITORY / "docs/api.md").read_text()
    named = {word for code in re.findall(r"`([^`\n]+)`", manual) for word in code.split()}
    for route in (*urls.job_routes, *urls.tenant_routes, *urls.v1_routes):
        path = re.sub(r"<\w+:(\w+)>", r"{\1}", str(route.pattern)).rstrip("/")
        assert any(word == path or word.endswith(f"/{path}") for word in named), path


def test_every_file_that_the_architecture_names_exists():
    named = re.findall(
        r"`((?:api|jobsvc|workers|tests)/[\w/.]*)`", (REPOSITORY / "docs/architecture.md").read_text()
    )

    assert len(named) > 30
    assert [path for path in named if not (REPOSITORY / path).exists()] == []
