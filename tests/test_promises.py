"""What a release promises to the next one, and to programs that are written against it."""

from pathlib import Path

import yaml
from django.core.management import call_command
from drf_spectacular.drainage import reset_generator_stats

COMMITTED = Path(__file__).parents[1] / "docs" / "openapi.yaml"


def test_the_committed_schema_is_valid_current_and_made_without_warnings(tmp_path):
    current = tmp_path / "openapi.yaml"
    reset_generator_stats()

    call_command("spectacular", validate=True, fail_on_warn=True, file=current)

    assert yaml.safe_load(COMMITTED.read_text()) == yaml.safe_load(current.read_text()), "run `make openapi`"


def test_no_migration_is_missing(db):
    call_command("makemigrations", check=True, dry_run=True)


def names_in(schema):
    """Each operation with its query's parameters, and each field and choice of a body."""
    names = set()
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            names |= {
                (path, method),
                *((path, method, each["name"]) for each in operation.get("parameters", ())),
            }
    for name, body in schema["components"]["schemas"].items():
        names |= {(name, part) for part in (*body.get("properties", ()), *body.get("enum", ()))}
    return names


def test_every_name_of_an_earlier_schema_is_still_there(release_source):
    earlier = names_in(yaml.safe_load((release_source / "docs/openapi.yaml").read_text()))

    assert len(earlier) > 100
    assert earlier - names_in(yaml.safe_load(COMMITTED.read_text())) == set()
