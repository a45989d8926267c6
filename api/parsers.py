"""Bodies are read as YAML or JSON whatever their content type says, since curl's default says neither."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import IO, Any

from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from jobsvc.specs.findings import ROOT, Finding
from jobsvc.specs.reading import MAX_BODY_BYTES, decode, read_documents
from jobsvc.tenants.errors import InvalidError, TooLargeError
from jobsvc.tenants.memory import reserve

# What `curl -d @FILE` makes of YAML: one line, in which the next key follows straight on a value.
_JOINED_LINES = re.compile(r"\S(apiVersion|kind|metadata|spec|form|name|image|command): ")


def read_text(request: Request, tenant: str | None, limit: int = MAX_BODY_BYTES) -> str:
    if request.stream is None:
        return ""
    # Django's own limit on bodies does not reach a custom parser.
    if (length := int(request.headers["Content-Length"])) > limit:
        raise TooLargeError("too_large", f"This route takes a body of at most {limit >> 20} MiB.")
    reserve(tenant, "text", length)
    return decode(request.stream.read(length))


def read_jobs(request: Request, tenant: str, limit: int = MAX_BODY_BYTES) -> str:
    """Names the two ways in which curl spoils a file, since the parser's own complaint would mislead."""
    text, fault = read_text(request, tenant, limit), ""
    if request.content_type.startswith("multipart/"):
        fault = "is a multipart form"
    elif not re.search(r"[\r\n]|\A[\s-]*[\[{]", text) and _JOINED_LINES.search(text):
        fault = "has lost its line breaks"
    if fault:
        message = f"The body {fault}; send the file as it is, as `curl --data-binary @FILE` does."
        raise InvalidError([Finding(ROOT, "not_a_manifest", message)])
    return text


class DocumentParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[bytes],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        assert parser_context
        # With no tenant it never waits for memory, during which the caller's access could end.
        text = read_text(parser_context["request"], None)
        documents = read_documents(text, partial(reserve, None, "copies"))
        if len(documents) != 1:
            raise InvalidError([Finding(ROOT, "invalid", "Send one JSON object.")])
        return documents[0].value


class FirstChoice(BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
