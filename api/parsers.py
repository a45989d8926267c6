"""Bodies are read as YAML or JSON whatever their content type says, since curl's default says neither."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from jobsvc.specs.findings import ROOT, Finding
from jobsvc.specs.reading import MAX_BYTES, decode, read_documents
from jobsvc.tenants.errors import InvalidError, TooLargeError


def read_text(stream: IO[bytes] | None) -> str:
    # Django's own limit on bodies does not reach a custom parser.
    data = stream.read(MAX_BYTES + 1) if stream else b""
    if len(data) > MAX_BYTES:
        raise TooLargeError("too_large", f"The body may have at most {MAX_BYTES // 2**20} MiB.")
    return decode(data)


class DocumentParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[bytes],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        documents = read_documents(read_text(stream))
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
