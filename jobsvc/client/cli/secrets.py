"""`jobsvc secret`. A value is never an argument, which the shell's history and `ps` would show."""

import io
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from jobsvc.client.cli.prompting import ask_hidden
from jobsvc.client.cli.session import DataFormat, DataOutput, Tenant, connect, print_data
from jobsvc.client.cli.terminal import duration, printable, say, show, table
from jobsvc.client.errors import JobsvcError
from jobsvc.client.secrets import Secret

MAX_BYTES = 1024 * 1024
EXAMPLES = """\b
Examples:
  jobsvc secret set wandb WANDB_API_KEY
  jobsvc secret set aws --from-env-file aws.env
  jobsvc secret set gcp --from-file key.json
  jobsvc secret registry images registry.example.com --username robot
"""

app = typer.Typer(
    no_args_is_help=True, epilog=EXAMPLES, help="Keep API keys and logins for jobs. Nobody can read one back."
)

Name = Annotated[str, typer.Argument(metavar="NAME", hidden=True)]
Shared = Annotated[
    bool | None,
    typer.Option(
        "--shared/--personal", help="Whether every member's jobs may use it. A new one is personal."
    ),
]


@app.command("set")
def set_secret(
    ctx: typer.Context,
    name: Name,
    keys: Annotated[list[str] | None, typer.Argument(metavar="KEY", hidden=True)] = None,
    from_file: Annotated[
        list[str] | None,
        typer.Option(metavar="[KEY=]FILE", help="A file's bytes, by default under its name."),
    ] = None,
    from_env_file: Annotated[
        str | None, typer.Option("--from-env-file", "--env-file", metavar="FILE", help="Lines of KEY=VALUE.")
    ] = None,
    shared: Shared = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the keys that are not given now.")] = False,
    tenant: Tenant = None,
) -> None:
    """Set keys of a secret. The value of each KEY is asked for, or read from standard input."""
    keys = keys or []
    if any("=" in key for key in keys):
        ctx.fail("Give the KEY alone. Its value is asked for, or read from standard input.")
    if not (keys or from_file or from_env_file):
        ctx.fail("Give a KEY, --from-file or --from-env-file.")
    if keys[1:] and not sys.stdin.isatty():
        ctx.fail("Standard input holds one value; for several keys, use --from-env-file -.")
    client = connect(ctx)
    data: dict[str, str | bytes] = {**_env_file(from_env_file)} if from_env_file else {}
    for item in from_file or ():
        key, _, file = item.partition("=") if "=" in item else (_name_as_key(item), "", item)
        data[key] = _read(file)
    data |= {key: _ask(f"Value of {printable(key)}") for key in keys}
    _confirm(client.secrets.set(name, data, shared=shared, replace=replace))


@app.command()
def registry(
    ctx: typer.Context,
    name: Name,
    server: Annotated[str, typer.Argument(metavar="HOST", hidden=True)],
    username: Annotated[str, typer.Option("--username", "-u", prompt=True, help="The account there.")],
    shared: Shared = None,
    tenant: Tenant = None,
) -> None:
    """Keep a private registry's login, for --image-pull-secret NAME.

    The password is asked for, or read from standard input.
    """
    client = connect(ctx)
    _confirm(client.secrets.set_registry(name, server, username, _ask("Password"), shared=shared))


@app.command("list")
def list_secrets(ctx: typer.Context, output: DataOutput = DataFormat.TABLE, tenant: Tenant = None) -> None:
    """List your secrets and the shared ones, with their keys."""
    secrets = connect(ctx).secrets.list()
    if output is not DataFormat.TABLE:
        print_data([each.raw for each in secrets], output)
    elif not secrets:
        say("You have no secrets. `jobsvc secret set NAME KEY` makes one.")
    else:
        rows = (
            (
                each.name,
                each.owner,
                "yes" if each.shared else "no",
                duration(each.updated_at),
                ",".join(each.keys),
            )
            for each in secrets
        )
        show(table([("NAME", "OWNER", "SHARED", "AGE", "KEYS"), *rows], cut=True))


@app.command()
def delete(
    ctx: typer.Context,
    name: Name,
    shared: Annotated[
        bool, typer.Option("--shared", help="The shared one, even if you have your own.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    tenant: Tenant = None,
) -> None:
    """Delete a secret. Jobs that name it fail when they next start."""
    if not yes and sys.stdin.isatty():
        typer.confirm(f"Delete the secret {printable(name)}? It cannot be brought back", abort=True, err=True)
    connect(ctx).secrets.delete(name, shared=shared)
    show([printable(f"Deleted the secret {name}.")])


def _confirm(secret: Secret) -> None:
    users = "every member's jobs" if secret.shared else "your jobs"
    show([printable(f"The secret {secret.name} holds {', '.join(secret.keys)}, for {users}.")])


def _name_as_key(file: str) -> str:
    from jobsvc.specs.schemas.pod_types import CONFIG_KEY

    if not re.fullmatch(CONFIG_KEY["pattern"], name := Path(file).name):
        raise JobsvcError(
            f"The name of {file!r} cannot be a key, which takes {CONFIG_KEY['description']}. "
            "Write --from-file KEY=FILE."
        )
    return name


def _ask(prompt: str) -> str:
    if sys.stdin.isatty():
        return ask_hidden(prompt)
    # The line's end is `echo`'s or an editor's, and would spoil a key.
    if value := _text("-").removesuffix("\n").removesuffix("\r"):
        return value
    raise JobsvcError("Standard input is empty, so nothing was set.")


def _read(file: str) -> bytes:
    try:
        with sys.stdin.buffer if file == "-" else Path(file).expanduser().open("rb") as source:
            data = source.read(MAX_BYTES + 1)
    except OSError as error:
        raise JobsvcError(f"{file} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise JobsvcError(f"{_title(file)} is larger than 1 MiB, the most that a secret holds.")
    return data


def _text(file: str) -> str:
    try:
        text = _read(file).decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise JobsvcError(
            f"{_title(file)} is not UTF-8; save it as UTF-8, or send its bytes with --from-file."
        )
    return text


def _title(file: str) -> str:
    return "Standard input" if file == "-" else file


def _env_file(file: str) -> dict[str, str]:
    from dotenv.parser import parse_stream

    values = {}
    for entry in parse_stream(io.StringIO(_text(file), newline=None)):
        if entry.error or (entry.key and entry.value is None):
            text = entry.original.string
            line = entry.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
            raise JobsvcError(f"{_title(file)}: line {line} is not KEY=VALUE, so nothing was set.")
        if entry.key:
            values[entry.key] = entry.value or ""
    if not values:
        raise JobsvcError(f"{_title(file)} has no line of KEY=VALUE, so nothing was set.")
    return values
