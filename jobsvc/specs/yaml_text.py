"""YAML as kubectl reads it, which is neither PyYAML's dialect nor YAML 1.2."""

import math
import re
from collections.abc import Callable
from typing import Any

import yaml

from jobsvc.specs.findings import ROOT, FieldPath, Finding, InvalidJobError

# A file has room for 2,000 ordinary jobs, even as indented JSON.
MAX_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 64
# Keys and values in a file, counted after aliases are expanded.
MAX_VALUES = 1_500_000

Position = tuple[int, int]
# By the id of a mapping or a list: where each of its keys or items starts.
Places = dict[int, dict[str | int, Position]]
# Told by about how many bytes copies will have made a text longer, before they are made. It may raise.
OnCopies = Callable[[int], None]
# What a key or a value would take to write, besides its characters.
_PUNCTUATION_BYTES = 4

_WORDS: dict[str, Any] = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]*)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"
_FALSE_SPACES = "\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_FALSE_SPACE = "has a character that only looks like a space; use plain spaces"
_STANDARD_TAG = "tag:yaml.org,2002:"
_TEMPLATE = (
    "has a {{ template }} that was never filled in; render it first, or put it in quotes if it is meant "
    "as text"
)


class UnreadableError(InvalidJobError):
    """Text that is not one clear document. Lines and columns count from 1."""

    def __init__(
        self, code: str, message: str, position: tuple[int, int] | None = None, path: FieldPath = ROOT
    ) -> None:
        self.position = position
        super().__init__([Finding(path, code, f"line {position[0]} {message}" if position else message)])


def position_of(mark: Any) -> tuple[int, int]:
    return mark.line + 1, mark.column + 1


def resolve_scalar(text: str) -> Any:
    """The value of unquoted text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or len(text) > 400:
        return text
    if _NOT_FINITE.fullmatch(text):
        return math.nan
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        return int(digits, 8 if match["octal"] else 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return number
    return text


def load_yaml(text: str, places: Places | None = None, on_copies: OnCopies | None = None) -> list[Any]:
    """One value per document. Aliases share their anchor's value, so copy before changing anything.

    `places`, if given, is filled in, also for the list that is returned.
    """
    try:
        return _Builder(text, places, on_copies).documents()
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text) from None
    except yaml.reader.ReaderError as error:
        before = text.encode()[: error.position].decode(errors="ignore")
        position = (before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1)
        raise UnreadableError("invalid_character", "has a control character; remove it", position) from None


def _explain(error: yaml.MarkedYAMLError, text: str) -> UnreadableError:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    lines = re.split("\r\n|[\r\n\x85\u2028\u2029]", text, maxsplit=marks[0].line + 1)
    if "nesting depth" in str(error.problem):  # The scanner reads ahead, and may meet its own limit first.
        return UnreadableError("too_deep", TOO_DEEP, position_of(marks[0]))
    if text.lstrip().startswith(("//", "/*")):
        position = (text.count("\n", 0, text.index("/")) + 1, 1)
        return UnreadableError("syntax", "is a comment, and JSON has no comments; remove it", position)
    for mark in marks:
        line = lines[mark.line] if mark.line < len(lines) else ""
        if re.match(r"[ -]*\t", line):
            return UnreadableError("tab", "is indented with a tab; YAML needs spaces", position_of(mark))
        if line.startswith("```"):
            return UnreadableError("syntax", "is a Markdown fence (```); remove it", position_of(mark))
        if "{{" in line or "{%" in line:
            return UnreadableError("template", _TEMPLATE, position_of(mark))
    for number, line in enumerate(lines[: marks[0].line + 1], 1):
        if odd := re.search(f"(^[ -]*|:)[{_FALSE_SPACES}]", line):
            return UnreadableError("invalid_character", _FALSE_SPACE, (number, odd.end()))
    context = f" ({error.context} from line {marks[-1].line + 1})" if error.context else ""
    hint = (
        "; check the indentation, and quote a value that holds ': '"
        if "mapping values" in str(error.problem)
        else ""
    )
    return UnreadableError(
        "syntax", f"is not valid YAML: {error.problem}{context}{hint}", position_of(marks[0])
    )


class _Builder:
    """Builds values from the parser's events, so that limits apply before depth or aliases can do harm."""

    def __init__(self, text: str, places: Places | None, on_copies: OnCopies | None) -> None:
        self.next_event, self.places = yaml.CBaseLoader(text).get_event, places
        self.on_copies = on_copies
        self.values = self.characters = self.copied = 0
        self.anchors: dict[str, tuple[Any, int, int]] = {}

    def documents(self) -> list[Any]:
        documents: list[Any] = []
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self.anchors.clear()
                self.note(documents, len(documents), first := self.next_event())
                documents.append(self.build(first, 0))
        return documents

    def note(self, parent: Any, step: str | int, event: Any) -> None:
        if self.places is not None:
            if not parent:  # Its id may have been that of a value which a merge has replaced.
                self.places.pop(id(parent), None)
            self.places.setdefault(id(parent), {})[step] = position_of(event.start_mark)

    def build(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self.follow(event)
        values, characters = self.values, self.characters
        self.values += 1
        if kind is yaml.ScalarEvent:
            self.characters += len(event.value)
            value = self.scalar(event)
        elif depth >= MAX_DEPTH:
            raise _refusal("too_deep", TOO_DEEP, event)
        elif kind is yaml.MappingStartEvent:
            value = self.mapping(depth + 1)
        else:
            value = []
            while type(item := self.next_event()) is not yaml.SequenceEndEvent:
                self.note(value, len(value), item)
                value.append(self.build(item, depth + 1))
        if self.values > MAX_VALUES:
            raise _refusal("too_large", f"takes the file past {MAX_VALUES:,} keys and values", event)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.values - values, self.characters - characters)
        return value

    def follow(self, alias: Any) -> Any:
        if alias.anchor not in self.anchors:
            # Neither this nor a tag is quoted, as it may be a password that lacks its quotes.
            message = "has an *alias with no &anchor before it in its document; if it is text, quote it"
            raise _refusal("unknown_alias", message, alias)
        value, values, characters = self.anchors[alias.anchor]
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES or self.characters > MAX_BYTES:
            limits = f"{MAX_VALUES:,} keys and values or {MAX_BYTES >> 20} MiB"
            raise _refusal("too_large", f"has an alias that expands the file past {limits}", alias)
        if self.on_copies:
            self.copied += characters + values * _PUNCTUATION_BYTES
            self.on_copies(self.copied)
        return value

    def scalar(self, event: Any) -> Any:
        if event.tag is None:
            return event.value if event.style else resolve_scalar(event.value)
        tag = event.tag.removeprefix(_STANDARD_TAG)
        if tag in ("str", "!", "merge", "timestamp"):
            return event.value
        if tag in ("int", "float", "bool", "null"):
            return resolve_scalar(event.value)
        message = "has a tag that is not known; write the value itself, in quotes if it starts with '!'"
        raise _refusal("unknown_tag", message, event)

    def mapping(self, depth: int) -> dict[str, Any]:
        result: dict[str, Any] = {}
        written: dict[str, Any] = {}
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            key = self.key(event, depth)
            value = self.build(self.next_event(), depth)
            if key == "<<" and not getattr(event, "style", None):
                # As in kubectl, a merge overrides the keys above it, and the first of several sources wins.
                for source in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _refusal("syntax", "merges (<<) something that is not a mapping", event)
                    if self.places is not None and source:
                        own = self.places[id(result)] if result else {}
                        self.places[id(result)] = own | self.places[id(source)]
                    result.update(source)
            elif key in written:
                first = written[key].start_mark.line + 1
                raise _refusal(
                    "duplicate_key", f"repeats the key {key[:80]!r} of line {first}; keep one", event
                )
            else:
                self.note(result, key, event)
                result[key], written[key] = value, event
        return result

    def key(self, event: Any, depth: int) -> str:
        key = self.build(event, depth)
        if isinstance(key, str):
            if key and key[0] in _FALSE_SPACES and not getattr(event, "style", None):
                raise _refusal("invalid_character", _FALSE_SPACE, event)
            return key
        if isinstance(key, dict):  # `{{ name }}` is a mapping whose key is a mapping.
            raise _refusal("template", _TEMPLATE, event)
        if key is None or isinstance(key, list):
            raise _refusal("syntax", "has a key that is not text; put it in quotes", event)
        return str(key).lower().removesuffix(".0")


def _refusal(code: str, message: str, event: Any) -> UnreadableError:
    return UnreadableError(code, message, position_of(event.start_mark))


class _Dumper(yaml.CSafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else None if resolve_scalar(text) == text else '"'
        return self.represent_scalar(_STANDARD_TAG + "str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_yaml(documents: list[Any]) -> str:
    """Text that both we and kubectl read back as these documents."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)
