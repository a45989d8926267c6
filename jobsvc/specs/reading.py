"""From submitted text to plain JSON documents that are safe to check and to store."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from jobsvc.specs.findings import ROOT, FieldPath, Json
from jobsvc.specs.yaml_text import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_VALUES,
    TOO_DEEP,
    OnCopies,
    Places,
    Position,
    UnreadableError,
    load_yaml,
)

__all__ = ["MAX_BYTES", "Document", "UnreadableError", "decode", "is_text", "read_documents"]

MAX_DOCUMENTS = 20_000
# Of the portal's editor, and of every request but a bulk of jobs.
MAX_BODY_BYTES = 2 * 1024 * 1024

# PostgreSQL can store neither.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_BLANK = re.compile(r"[ \t\r\n]*")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_TOO_MANY_VALUES = f"the file has more than {MAX_VALUES:,} keys and values"
_TOO_MANY_DOCUMENTS = f"the file has more than {MAX_DOCUMENTS:,} documents; split it"
_TOO_LARGE = (
    f"the file is larger than {MAX_BYTES >> 20} MiB; keep data and large programs in an image or a volume"
)


class _Text:
    """Finds lines and columns, by a second parse that only those who ask for them pay for."""

    def __init__(self, text: str, json_starts: list[int] | None = None) -> None:
        self.text, self.json_starts = text, json_starts
        self._parsed: dict[int, tuple[list[Any], Places]] = {}

    def _parse_piece(self, piece: int) -> tuple[list[Any], Places]:
        """YAML is one piece, and each JSON value is one."""
        text = self.text
        if self.json_starts:
            start, end = [*self.json_starts, len(text)][piece : piece + 2]
            padding = "\n" * text.count("\n", 0, start) + " " * (start - text.rfind("\n", 0, start) - 1)
            text = padding + _json_as_yaml(text[start:end])
        places: Places = {}
        try:
            return load_yaml(text, places), places
        except UnreadableError:
            return [], {}

    def locate(self, index: int, path: FieldPath) -> Position | None:
        piece, index = (index, 0) if self.json_starts else (0, index)
        if piece not in self._parsed:
            self._parsed[piece] = self._parse_piece(piece)
        value: Any
        (value, places), position = self._parsed[piece], None
        for step in (index, *path.parts):
            if not (value and isinstance(value, dict | list) and step in places.get(id(value), ())):
                break
            position, value = places[id(value)][step], value[step]  # type: ignore[index]
        return position


def _json_as_yaml(text: str) -> str:
    """Blots out the little that is JSON but not YAML, leaving everything in its place."""
    odd = r"\\u[dD]|[\x7f-\x9f\u2028\u2029\ufffe\uffff]"
    return re.sub(odd, lambda match: "_" * len(match[0]), text.replace("\t", " "))


@dataclass(frozen=True)
class Document:
    value: Json
    _text: _Text | None = None
    _index: int = 0
    _within: FieldPath = ROOT

    @property
    def is_json(self) -> bool:
        return bool(self._text and self._text.json_starts)

    def locate(self, path: FieldPath) -> tuple[int, int] | None:
        """The line and column of the field or, if it is not written, of the nearest one around it."""
        return (
            self._text.locate(self._index, FieldPath(self._within.parts + path.parts)) if self._text else None
        )


def is_text(data: bytes) -> bool:
    """Whether it is UTF-8 with no NUL."""
    return b"\0" not in data and data.decode(errors="ignore").encode() == data


def decode(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise UnreadableError("too_large", _TOO_LARGE)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError("encoding", "is not UTF-8; save the file as UTF-8", (line, 1)) from None


def read_documents(text: str, on_copies: OnCopies | None = None) -> list[Document]:
    """Every mapping in YAML or JSON text, with arrays and `List`s unpacked. Raises UnreadableError."""
    if len(text) > MAX_BYTES or (not text.isascii() and len(text.encode(errors="replace")) > MAX_BYTES):
        raise UnreadableError("too_large", _TOO_LARGE)
    if odd := _UNSTORABLE.search(text):
        position = (text.count("\n", 0, odd.start()) + 1, odd.start() - text.rfind("\n", 0, odd.start()))
        message = f"has the character U+{ord(odd[0]):04X}; remove it, and save the file as UTF-8"
        raise UnreadableError("invalid_character", message, position)
    values, source = _parse(text.removeprefix("\ufeff"), on_copies)
    copier = _Copier(source)
    documents: list[Document] = []
    for index, value in enumerate(values):
        if value is not None:
            found = _unpack(copier.copy_document(index, value), source, index, ROOT)
            documents += islice(found, MAX_DOCUMENTS + 1)
        if len(documents) > MAX_DOCUMENTS:
            raise UnreadableError("too_large", _TOO_MANY_DOCUMENTS)
    return documents


def storable_copy(value: Any) -> Any:
    """Holds JSON that was embedded in a string to the limits of a file. Raises UnreadableError."""
    return _Copier(_Text("")).copy_document(0, value)


def _parse(text: str, on_copies: OnCopies | None) -> tuple[list[Any], _Text]:
    if not re.match(r"\s*[{\[]", text):
        return load_yaml(text, on_copies=on_copies), _Text(text)
    # The JSON parser cannot be stopped halfway, and a small value takes many times its text in memory.
    if _count_separators(text) > MAX_VALUES and _count_separators(_JSON_STRING.sub("", text)) > MAX_VALUES:
        raise UnreadableError("too_large", _TOO_MANY_VALUES)
    try:
        values, starts = _load_json(text)
    except RecursionError:
        raise UnreadableError("too_deep", f"the file {TOO_DEEP}") from None
    except json.JSONDecodeError as error:
        try:
            # YAML in flow style starts with a brace too.
            return load_yaml(text, on_copies=on_copies), _Text(text)
        except UnreadableError as yaml_error:
            if yaml_error.errors[0].code not in ("syntax", "tab") or not re.match(r'[\s\[]*\{\s*["/]', text):
                raise
        cause = "JSON has no comments" if text.startswith(("//", "/*"), error.pos) else error.msg
        raise UnreadableError("syntax", f"is not valid JSON: {cause}", (error.lineno, error.colno)) from None
    return values, _Text(text, starts)


def _count_separators(text: str) -> int:
    return sum(map(text.count, ",:[{"))


def _load_json(text: str) -> tuple[list[Any], list[int]]:
    def unique(pairs: list[tuple[str, Any]]) -> Json:
        result = dict(pairs)
        if len(result) < len(pairs):
            # Only the YAML parser knows the line.
            load_yaml(_json_as_yaml(text))
            raise UnreadableError("duplicate_key", "an object has the same key twice; keep one")
        return result

    # Python refuses very long integers. As floats they reach our own limit and its message.
    decoder = json.JSONDecoder(
        object_pairs_hook=unique, parse_int=lambda n: int(n) if len(n) < 30 else float(n)
    )
    values, starts, end = [], [], 0
    while (start := _BLANK.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        value, end = decoder.raw_decode(text, start)
        values.append(value)
        starts.append(start)
        if len(values) > MAX_DOCUMENTS:
            raise UnreadableError("too_large", _TOO_MANY_DOCUMENTS)
    return values, starts


class _Copier:
    """Copies values so that none is shared, refusing those that cannot be stored or sent on."""

    def __init__(self, source: _Text) -> None:
        self.source, self.index, self.values = source, 0, 0

    def copy_document(self, index: int, value: Any) -> Any:
        self.index = index
        return self.copy(value, ())

    def copy(self, value: Any, parts: tuple[str | int, ...]) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise UnreadableError("too_large", _TOO_MANY_VALUES)
        if isinstance(value, str):
            if not value.isprintable() and _UNSTORABLE.search(value):
                raise self.refusal(
                    parts, "invalid_character", "has a NUL or half of a surrogate pair; remove it"
                )
            return value
        if isinstance(value, dict | list) and len(parts) >= MAX_DEPTH:
            raise UnreadableError("too_deep", f"the file {TOO_DEEP}")
        if isinstance(value, dict):
            self.copy("".join(value), parts)  # All the keys at once.
            self.values += len(value) - 1
            return {key: self.copy(item, (*parts, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.copy(item, (*parts, index)) for index, item in enumerate(value)]
        if value is not None and not abs(value) < 2**63:
            message = (
                "has a number that is not finite or does not fit in 64 bits; put it in quotes if it is text"
            )
            raise self.refusal(parts, "invalid_number", message)
        # To kubectl, 2.0 and 1e3 are whole numbers.
        return int(value) if isinstance(value, float) and value.is_integer() else value

    def refusal(self, parts: tuple[str | int, ...], code: str, message: str) -> UnreadableError:
        path = FieldPath(parts)
        return UnreadableError(code, message, self.source.locate(self.index, path), path)


def _unpack(value: Any, source: _Text, index: int, within: FieldPath) -> Iterator[Document]:
    items = value
    if isinstance(value, dict):
        kind = value.get("kind")
        if not (isinstance(kind, str) and kind.endswith("List") and isinstance(value.get("items"), list)):
            yield Document(value, source, index, within)
            return
        items, within = value["items"], within / "items"
        if kind != "List" and "apiVersion" in value:  # The API leaves these out of a JobList's items.
            implied = {"apiVersion": value["apiVersion"], "kind": kind.removesuffix("List")}
            items = (implied | item if isinstance(item, dict) else item for item in items)
    elif not isinstance(value, list):
        message = "holds a single value, not a manifest with apiVersion and kind or a short form with form"
        raise UnreadableError("not_a_manifest", message, source.locate(index, within))
    for at, item in enumerate(items):
        yield from _unpack(item, source, index, within / at)
