"""How the threads of a web process share its few connections to PostgreSQL."""

from django.db import connection


def release_connection() -> None:
    """Call it before slow work that needs no database. The next query takes a connection again."""
    if "pool" in connection.settings_dict["OPTIONS"] and not connection.in_atomic_block:
        connection.close()
