"""Guards to break on purpose, to show that the checks can fail.

A run names them in the environment and has the service load this as a Django app. The service has no switch.
"""

import os
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any
from unittest import mock

from django.apps import AppConfig

from jobsvc.cluster.client import ClusterClient
from jobsvc.cluster.errors import UnreachableError
from jobsvc.specs.status.verdict import Phase

VARIABLE = "SANDBOX_BROKEN_GUARDS"


def _replace(target: str, value: object) -> None:
    mock.patch(target, value).start()  # Fails if the service no longer has that name.


def ignore_idempotency_keys() -> None:
    _replace("jobsvc.jobs.submitting.new_key", lambda *_: None)


def call_failure_success() -> None:
    outcomes = resolve_name("workers.reconcile.attempt:OUTCOMES")
    outcomes[Phase.FAILED] = outcomes[Phase.SUCCEEDED]


def recreate_instead_of_adopting() -> None:
    create, release_listed = ClusterClient.create, resolve_name("workers.observe.finalizer:release_listed")

    def create_afresh(client: ClusterClient, resource: Any, obj: Any) -> Any:
        try:
            return create(client, resource, obj)
        except UnreachableError:
            namespace, name = obj["metadata"].get("namespace", ""), obj["metadata"]["name"]
            if found := client.find(resource, namespace, name):
                client.delete(resource, namespace, name, found["metadata"]["uid"], force=True)
                release_listed(client, [found])
            return create(client, resource, obj)

    _replace("jobsvc.cluster.client.ClusterClient.create", create_afresh)


def forget_leftovers() -> None:
    _replace("workers.reconcile.loop.clean_up", lambda lease: None)


def admit_everything() -> None:
    _replace("jobsvc.jobs.admission.order.lacking", lambda *_: [])


def never_release_quota() -> None:
    states = resolve_name("jobsvc.jobs.states:State")
    _replace("jobsvc.jobs.admission.totals.HOLDING_QUOTA", list(states))


def cancel_without_stopping() -> None:
    states = resolve_name("jobsvc.jobs.states:State")
    for moves in resolve_name("jobsvc.jobs.states:MOVES").values():
        moves.update(states)
    _replace("jobsvc.jobs.actions.HOLDING_QUOTA", [])


def drop_webhooks() -> None:
    _replace("jobsvc.jobs.transitions.queue_deliveries", lambda jobs: None)


GUARDS: dict[str, Callable[[], None]] = {
    "idempotency": ignore_idempotency_keys,
    "outcome": call_failure_success,
    "adoption": recreate_instead_of_adopting,
    "clean-up": forget_leftovers,
    "quota": admit_everything,
    "release": never_release_quota,
    "states": cancel_without_stopping,
    "outbox": drop_webhooks,
}


class Sabotage(AppConfig):
    name = "sandbox.chaos"

    def ready(self) -> None:
        for guard in os.environ[VARIABLE].split():
            GUARDS[guard]()
