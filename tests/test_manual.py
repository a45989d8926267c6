"""The manual's links lead somewhere, and the real command understands its command lines."""

import re
import shlex
from itertools import takewhile

import pytest
import typer

from jobsvc.client.cli import app
from tests.manual import DOCS, PAGES, blocks, prompted, prose

COMMAND = typer.main.get_command(app)


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [target.partition("#")[::2] for target in targets if "://" not in target]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def command_lines(page):
    typed = [*(block.replace("\\\n", "") for block in blocks(page, "sh")), *prompted(page)]
    return re.findall(r"(?:^|\$\(|&& |\| ) *jobsvc (.*)", "\n".join(typed), re.MULTILINE)


def mentions(page):
    """Commands in a sentence or a table, which may leave out what is required."""
    return re.findall(r"`(?:[^`\n]*\| )?jobsvc ([^`\n]+)`", prose(page))


def parse(line):
    """Raises the error that the command would print, and runs nothing."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(takewhile(lambda word: word not in ("|", ">", "<", ")", ";", "&&"), lexer))
    command, context = COMMAND, typer.Context(COMMAND)
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        name, command, words = command.resolve_command(context, words)
        context = typer.Context(command, context, name)
    if words and not {"-h", "--help", "--install-completion"} & set(words):
        command.make_context("jobsvc", words, context.parent)


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")

    assert not broken, "\n".join(broken)


def test_the_index_leads_to_every_page():
    listed = {path for path, _ in links(DOCS / "README.md")}

    assert {page.name for page in DOCS.glob("*.md")} - listed == {"README.md"}


def test_the_command_parses_every_command_line():
    lines = [line for page in PAGES for line in command_lines(page)]

    assert len(lines) > 60
    for line in lines:
        parse(line)


def test_the_command_parses_every_command_line_of_an_earlier_manual(release_source):
    lines = [line for page in release_source.glob("**/*.md") for line in command_lines(page)]

    assert len(lines) > 20
    for line in lines:
        parse(line)


def test_commands_in_sentences_have_no_unknown_word_or_flag():
    refused = []
    for page in PAGES:
        for line in mentions(page):
            try:
                parse(line)
            except Exception as error:
                if not re.search("Missing|requires an argument", f"{type(error)} {error}"):
                    refused.append(f"{page.name}: {line}: {error}")

    assert not refused, "\n".join(refused)


@pytest.mark.parametrize("line", ["volume make a", "submit pytorch --name a --image b --gpu 1 true", "cp a"])
def test_a_wrong_line_is_noticed(line):
    with pytest.raises(Exception, match=r"No such|Missing"):
        parse(line)
