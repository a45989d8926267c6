"""The manual's pages, as the tests read them."""

import re

from sandbox import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = sorted([*REPOSITORY.glob("*.md"), *DOCS.glob("*.md")])
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [code for its_language, code in FENCE.findall(page.read_text()) if its_language == language]


def prose(page):
    return FENCE.sub("", page.read_text())


def prompted(page):
    """What follows each prompt of its `console` blocks."""
    return re.findall(r"^\$ (.*)", "".join(blocks(page, "console")).replace("\\\n", ""), re.MULTILINE)
