"""Empties the database quickly after each test that commits. Django's own way takes most of a second."""

from unittest import mock

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.db.backends.postgresql.operations import DatabaseOperations
from django.db.models.signals import post_migrate


def delete_rows(operations, style, tables, **options):
    """TRUNCATE makes new files for each table and index. A replica checks no keys and runs no trigger."""
    deletes = [f"DELETE FROM {operations.quote_name(table)};" for table in tables]
    return [" ".join(["SET LOCAL session_replication_role = replica;", *deletes])]


@pytest.fixture(scope="session", autouse=True)
def quick_flush():
    # The service uses no permissions, and a content type is made when it is first wanted.
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    post_migrate.disconnect(create_contenttypes)
    with mock.patch.object(DatabaseOperations, "sql_flush", delete_rows):
        yield
