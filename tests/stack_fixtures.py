"""Real servers for tests, each started on first use. docs/testing.md lists them.

Every pytest-xdist worker starts its own, so a test may break a server without disturbing another worker.
"""

from contextlib import ExitStack

import pytest
from django.conf import settings

from sandbox import images
from sandbox.control_plane import ControlPlane
from sandbox.nodes.real import why_no_real_node
from sandbox.stack import Stack
from sandbox.state import scratch_folder
from sandbox.stores import Postgres, Redis

LOGS = pytest.StashKey[dict]()
LOG_LINES = 60
# They start first, so that no worker is left alone with one of them at the end.
SLOW_FILES = {
    "tests/chaos/test_faults.py",
    "tests/deploy/test_shipped.py",
    "tests/sandbox/test_make_run.py",
    "tests/stack/test_crashes.py",
    "tests/stack/test_conformance.py",
    "tests/stack/test_files.py",
    "tests/stack/test_first_job.py",
    "tests/stack/test_load.py",
    "tests/stack/test_logs.py",
    "tests/stack/test_mpi.py",
    "tests/stack/test_reasons.py",
    "tests/stack/test_stalls.py",
    "tests/stack/test_sweeps.py",
    "tests/stack/test_training.py",
}


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "stack: needs a node, a browser or the whole service; run by `make test-stack`"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"session_stack", "make_stack", "browser"} & set(item.fixturenames):
            item.add_marker("stack")
    # Once a worker has started the shared stack, that uses CPU to the end. So its files go last.
    sharing = {file_of(item) for item in items if "session_stack" in item.fixturenames}
    items.sort(key=lambda item: (file_of(item) in sharing, file_of(item) not in SLOW_FILES))


def file_of(item):
    return item.nodeid.partition("::")[0]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Show what the stack's processes wrote during a test that failed."""
    report = yield
    if report.failed:
        for log, start in item.stash.get(LOGS, {}).items():
            if log.exists() and (text := log.read_bytes()[start:].decode(errors="replace")):
                report.sections.append((log.name, "\n".join(text.splitlines()[-LOG_LINES:])))
    return report


def show_logs_on_failure(request, stack):
    logs = [process.log for process in (*stack.services.values(), stack.postgres)]
    request.node.stash.setdefault(LOGS, {}).update({log: log.stat().st_size for log in logs})


def skip_without_real_node():
    if reason := why_no_real_node():
        pytest.skip(reason)


def running(make):
    with scratch_folder() as folder:
        server = make(folder)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    yield from running(Postgres)


@pytest.fixture(scope="session")
def redis():
    yield from running(Redis)


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres, redis):
    """Point Django and Celery, in this process, at the tests' PostgreSQL and Redis."""
    settings.DATABASES["default"].update(
        HOST="127.0.0.1", PORT=postgres.port, USER=postgres.user, PASSWORD=postgres.password
    )
    settings.CELERY_BROKER_URL = redis.url()


@pytest.fixture(scope="session")
def control_plane():
    """A real API server and controller manager, with no scheduler and no node."""
    yield from running(ControlPlane)


@pytest.fixture
def make_control_plane():
    """Starts control planes that last for this test."""
    with ExitStack() as cleanup:

        def make():
            control_plane = ControlPlane(cleanup.enter_context(scratch_folder()))
            cleanup.callback(control_plane.stop)
            control_plane.start()
            return control_plane

        yield make


@pytest.fixture(scope="session")
def session_stack():
    """For fixtures that outlive a test. Tests ask for `stack`."""
    skip_without_real_node()
    with scratch_folder() as folder, Stack(folder) as stack:
        yield stack


@pytest.fixture
def stack(session_stack, request):
    """Everything, as in `make run`. What the test stops or reconfigures is put back afterwards."""
    show_logs_on_failure(request, session_stack)
    yield session_stack
    session_stack.restore()


@pytest.fixture
def make_stack(request):
    """Starts stacks that last for this test; it takes the options of `Stack`."""
    with ExitStack() as cleanup:

        def make(**options):
            if options.get("node", "real") == "real" and "kubeconfig" not in options:
                skip_without_real_node()
            stack = cleanup.enter_context(Stack(cleanup.enter_context(scratch_folder()), **options))
            show_logs_on_failure(request, stack)
            return stack

        yield make


@pytest.fixture(scope="session")
def ml_image(session_stack):
    """The name of the image with PyTorch and Open MPI, now present on the stack's node."""
    session_stack.node.add_image(images.ml())
    return images.ML
