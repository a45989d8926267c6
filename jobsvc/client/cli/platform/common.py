"""What the platform admin's commands share."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

import typer

from jobsvc.client.cli.session import DataFormat, print_data
from jobsvc.client.cli.terminal import printable, say, show, table
from jobsvc.client.cli.views import labelled
from jobsvc.client.models import Json

MOST_NAMED = 20

ClusterName = Annotated[str, typer.Argument(metavar="CLUSTER", hidden=True)]
TenantName = Annotated[str, typer.Argument(metavar="TENANT", hidden=True)]
Username = Annotated[str, typer.Argument(metavar="USER", hidden=True)]
Pairs = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", hidden=True)]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would be done.")]


def read_pairs(ctx: typer.Context, words: Iterable[str] | None) -> dict[str, str]:
    for word in words or ():
        if "=" not in word[1:]:
            ctx.fail(f"Write {word!r} as KEY=VALUE.")
    return dict(word.split("=", 1) for word in words or ())


def read_settings(ctx: typer.Context, words: Iterable[str] | None, present: Json) -> Json:
    """Each value gets the shape of the present one: `a,b` for a list, and `a=1,b=2` for a mapping."""
    settings: Json = {}
    for key, text in read_pairs(ctx, words).items():
        name, parts = key.replace("-", "_"), text.replace(",", " ").split()
        match present.get(name):
            case list():
                settings[name] = parts
            case dict():
                settings[name] = read_pairs(ctx, parts)
            case str():
                settings[name] = text
            case _:
                settings[name] = None if text in ("", "null", "none") else text
    return settings


def confirm(ctx: typer.Context, question: str, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        ctx.fail("Nothing was changed; add --yes to go ahead.")
    if not yes:
        typer.confirm(printable(question), abort=True, err=True)


def in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={in_words(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(in_words, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def show_one(record: Json, output: DataFormat) -> None:
    if output is DataFormat.TABLE:
        show(labelled({name: in_words(value) or "-" for name, value in record.items()}))
    else:
        print_data(record, output)


def show_many(
    records: list[Json], columns: Mapping[str, str | Callable[[Json], Any]], output: DataFormat
) -> None:
    """A column is a record's field, or a function of the record."""
    if output is not DataFormat.TABLE:
        print_data(records, output)
    elif not records:
        say("There are none.")
    else:
        rows = [
            [in_words(of(each) if callable(of) else each[of]) for of in columns.values()] for each in records
        ]
        show(table([list(columns), *rows]))


def counted(names: list[str]) -> str:
    """How many there are, and the first of them."""
    first = ", ".join(names[:MOST_NAMED] + ["..."] * (len(names) > MOST_NAMED))
    return f"{len(names)} ({first})" if names else "none"
