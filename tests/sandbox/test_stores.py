import psycopg
import pytest
from django.db import connection

from jobsvc.celery import app
from sandbox.state import scratch_folder
from sandbox.stores import Postgres, Redis


@pytest.fixture
def folder():
    with scratch_folder() as folder:
        yield folder


@pytest.mark.django_db
def test_database_tests_reach_the_sandbox_postgres_and_redis(postgres, redis):
    with connection.cursor() as cursor:
        cursor.execute("SELECT inet_server_port()")
        assert cursor.fetchone() == (postgres.port,)
    assert app.conf.broker_url == redis.url()


def test_postgres_keeps_its_port_and_data_through_a_crash(folder, request):
    server = Postgres(folder)
    request.addfinalizer(server.stop)
    server.start()
    url = server.create_database("kept")
    with psycopg.connect(url) as database:
        database.execute("CREATE TABLE note AS SELECT 'hello' AS text")
    server.kill()
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)
    server.start()
    with psycopg.connect(url) as database:
        assert database.execute("SELECT text FROM note").fetchall() == [("hello",)]


def test_redis_keeps_its_port_and_data_through_a_restart(folder, request):
    server = Redis(folder)
    request.addfinalizer(server.stop)
    server.start()
    with server.client() as client:
        client.set("note", "hello")
        server.stop()
        server.start()
    with server.client() as client:
        assert client.get("note") == b"hello"
