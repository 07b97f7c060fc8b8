"""The manual's pages, taken apart for tests."""

import re
import shlex

from tests.support.programs import ROOT

DOCS = ROOT / "docs"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def blocks(text, language):
    return [body for kind, body in FENCED.findall(text) if kind == language]


def prose(text):
    return FENCED.sub("", text)


def session(block):
    """The words of each command in a `console` block, with what it prints."""
    steps = (step.partition("\n") for step in re.split(r"^\$ ", block, flags=re.M)[1:])
    return [(shlex.split(command), printed) for command, _, printed in steps]


def rows(text, first_heading):
    """The cells of the table that begins with this heading, the headings first."""
    table = re.search(rf"^\| {re.escape(first_heading)} \|.*?\n(?=\n|\Z)", text, re.M | re.S)[0]
    headings, _, *body = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return [headings, *body]
