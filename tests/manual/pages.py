"""Reading the manual's pages."""

import re

from tests.pipeline.project import REPOSITORY

PAGES = ["README.md", "CHANGELOG.md", *sorted(f"docs/{page.name}" for page in REPOSITORY.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(page):
    return (REPOSITORY / page).read_text(encoding="utf-8")


def blocks(page):
    """Each fenced block's language and text."""
    return FENCED.findall(read(page))


def prose(page):
    return FENCED.sub("", read(page))


def code(page):
    """Each span in backticks, and each line of a block for the shell."""
    lines = [line for language, text in blocks(page) if language in ("", "sh") for line in text.splitlines()]
    return re.findall(r"`([^`]+)`", prose(page)) + [line.partition(" #")[0].strip() for line in lines]
