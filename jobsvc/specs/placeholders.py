"""Blanks that a template leaves for its user, or for a tool such as envsubst, to fill in."""

import re

_WORDS = r"(?i:\b(?:change|replace)[-_]?me\b|(?<![a-z])(?:your|replace[-_]with)[-_][a-z][-\w]{0,60})"
# For a value that was refused anyway, so that a wrong guess costs little.
_IN_REFUSED = re.compile(rf"\{{[{{%A-Z]|\$[{{(A-Z_]|<[-\w ./:]{{1,60}}>|__[A-Z]+_|{_WORDS}")
# Models have tokens such as <pad> and <extra_id_0>, so a word in angle brackets is not enough.
_TELLING_ANGLES = (
    r"<(?i:(?:your|my|insert|enter|path)[-_ ][-\w ./]{1,60}"
    r"|[-\w ]{1,40}[-_ ](?:name|here|token|key|id|path|bucket|ip|address|url|dir))>"
)
_IN_ACCEPTED = re.compile(
    rf"{_TELLING_ANGLES}|\{{\{{-? ?\.(?:Values|Release)\.[^{{}}]{{1,80}}\}}\}}|^{_WORDS}$"
)
_IN_SCRIPT = re.compile(rf"(?<![\"'<]){_TELLING_ANGLES}(?![\"'])")
_WHOLE = re.compile(r"\$\{\w+\}|\$[A-Z]+(_[A-Z0-9]+)+|\{\{.*\}\}|<[-\w ]+>|(?i:your[-_][-a-z_]+)")
_IN_IMAGE = re.compile(_WORDS)
_MODEL_TEXT = re.compile("(?i)(eos|bos|pad|unk|sep|special|placeholder|mask).token|prompt|template")


def unfilled(placeholder: str) -> str:
    remedy = (
        "fill it in first, as envsubst does" if placeholder.startswith("$") else "put your own value there"
    )
    return f"{placeholder} looks like a placeholder that was never filled in; {remedy}"


def find_placeholder(text: str, label: str = "", *, in_script: bool = False) -> str | None:
    """In a value that is valid as it stands. `label` is the name of its variable or its option."""
    found = (_IN_SCRIPT if in_script else _IN_ACCEPTED).search(text)
    return found[0] if found and not _MODEL_TEXT.search(f"{label} {text}") else None


def is_placeholder(text: str) -> bool:
    """As a whole. A password may well look like one in part."""
    return bool(_WHOLE.fullmatch(text.strip()[:200]))


def find_in_image(image: str) -> str | None:
    return found[0] if (found := _IN_IMAGE.search(image)) else None


def placeholder_hint(text: str) -> str:
    """The end of the message about a value that is refused, or nothing."""
    return "; it looks like a template that was never filled in" if _IN_REFUSED.search(text) else ""
