"""Our messages speak of a manifest's fields. Someone who sent a short form typed others."""

from dataclasses import dataclass
from typing import Self

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import all_forms
from jobsvc.specs.reading import UnreadableError
from jobsvc.specs.submissions import read_submissions

# What a message says, the field that a form may have for it, and what is said then.
_PHRASES = (
    ("activeDeadlineSeconds", "running_timeout", "{}"),
    ("backoffLimit", "retry", "{}"),
    ("imagePullSecrets", "image_pull_secrets", "{}"),
    ("resources.limits.memory", "memory", "{}"),
    ("resources.limits.memory", "task_memory", "{}"),
    ("ask for more memory under resources", "memory", "set {}"),
    ("mount a larger emptyDir with medium: Memory at /dev/shm", "shared_memory", "raise {}"),
    ("mount an emptyDir with medium: Memory there", "shared_memory", "set {}"),
)


@dataclass(frozen=True)
class Wording:
    # Empty for a manifest.
    form_fields: frozenset[str] = frozenset()

    @classmethod
    def of(cls, submitted: str) -> Self:
        try:
            return cls.of_document(read_submissions(submitted)[0].document)
        except UnreadableError:
            return cls()

    @classmethod
    def of_document(cls, document: Json) -> Self:
        form = None if "kind" in document else all_forms().get(str(document.get("form")))
        return cls(frozenset(field.name for field in form.fields)) if form else cls()

    def reword(self, message: str) -> str:
        for phrase, field, template in _PHRASES:
            if field in self.form_fields:
                ours = template.format(field)
                # A hint begins with a capital.
                message = message.replace(phrase, ours).replace(
                    phrase[0].upper() + phrase[1:], ours.capitalize()
                )
        return message
