import socket

from django.db import connection


def test_both_ends_of_a_connection_notice_a_dead_peer_within_a_minute(db):
    """Otherwise a worker whose machine vanished would keep its locks for hours."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT name, setting::int FROM pg_settings WHERE name LIKE 'tcp_%%'")
        server = dict(cursor.fetchall())
    with socket.fromfd(connection.connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as client:
        ours = [
            client.getsockopt(socket.SOL_TCP, name) for name in (socket.TCP_KEEPIDLE, socket.TCP_USER_TIMEOUT)
        ]

    for idle_seconds, give_up_ms in (ours, (server["tcp_keepalives_idle"], server["tcp_user_timeout"])):
        assert 0 < idle_seconds < give_up_ms / 1000 <= 60
