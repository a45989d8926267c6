"""A Volcano Job, built as with Arena's SDK."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

from jobsvc.client.errors import InvalidError
from jobsvc.client.models import Finding, Json


class VolcanoJobBuilder:
    """Fills in the `volcano` short form, which has the defaults and the rules.

    As in Arena, a setter that is given something empty, zero or negative keeps the current value.
    The pipeline is imported on first use, so that importing the client stays quick.
    """

    def __init__(self) -> None:
        self._form: Json = {"form": "volcano"}

    def name(self, name: str) -> Self:
        return self._set("name", name)

    def command(self, command: str | Sequence[str]) -> Self:
        """For `sh -c` in every task. Words are joined with spaces, and not quoted."""
        return self._set("command", _text_or_list(command))

    def min_available(self, pods: int) -> Self:
        return self._set("min_available", pods)

    def queue(self, name: str) -> Self:
        return self._set("queue", name)

    def scheduler_name(self, name: str) -> Self:
        return self._set("scheduler_name", name)

    def task_name(self, name: str) -> Self:
        return self._set("task_name", name)

    def task_images(self, images: str | Sequence[str]) -> Self:
        """One task for each."""
        return self._set("task_images", _text_or_list(images))

    def task_replicas(self, pods: int) -> Self:
        return self._set("task_replicas", pods)

    def task_cpu(self, amount: str | float) -> Self:
        return self._set("task_cpu", amount)

    def task_memory(self, amount: str | int) -> Self:
        return self._set("task_memory", amount)

    def task_port(self, port: int) -> Self:
        return self._set("task_port", port)

    def labels(self, labels: Mapping[str, str]) -> Self:
        """Replaces any that were set before."""
        return self._set("labels", dict(labels))

    def annotations(self, annotations: Mapping[str, str]) -> Self:
        """Replaces any that were set before."""
        return self._set("annotations", dict(annotations))

    def build(self) -> Json:
        """The short form, for `Client.submit`. Raises InvalidError, with every problem and no server."""
        self.manifest()
        return deepcopy(self._form)

    def manifest(self) -> Json:
        """The Volcano Job that the form expands to. Raises InvalidError."""
        from jobsvc.specs.pipeline import check_job
        from jobsvc.specs.reading import Document
        from jobsvc.specs.submissions import Submission
        from jobsvc.specs.target import AS_WRITTEN, Target

        checked = check_job(Submission(Document(self._form)), Target(gang_scheduler=AS_WRITTEN))
        if errors := [Finding.from_json(error.as_json()) for error in checked.errors]:
            raise InvalidError(400, "invalid", str(errors[0]), errors)
        return checked.manifest

    def _set(self, field: str, value: Any) -> Self:
        from jobsvc.specs.kinds.volcano.form import is_unset

        if not is_unset(field, value):
            self._form[field] = value
        return self


def _text_or_list(words: str | Sequence[str]) -> str | list[str]:
    return words if isinstance(words, str) else list(words)
