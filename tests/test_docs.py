"""The manual against itself and against the product."""

import re
from dataclasses import fields
from urllib.parse import unquote

import click

from orchestrator.limits import Limits
from tests.support.manual import DOCS, FENCED, prose
from tests.support.programs import ROOT
from webapp.commands import casewright

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *DOCS.rglob("*.md")]}
SOURCES = [path for package in ("bpmn", "orchestrator", "workers", "webapp") for path in (ROOT / package).rglob("*.py")]
SETTING = re.compile(r"\bCASEWRIGHT_[A-Z0-9_]*[A-Z0-9]\b")


def links_in(page):
    for target in re.findall(r"\]\((?!https?://)([^)\s]+)\)", prose(PAGES[page])):
        file, _, anchor = unquote(target).partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


def anchors_in(page):
    headings = re.findall(r"^#+ (.+)", prose(PAGES.get(page, "")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands():
    context = click.Context(casewright)
    return {name: casewright.get_command(context, name) for name in casewright.list_commands(context)}


def options_of(command):
    own = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


def test_every_link_leads_to_its_page_and_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_in(page)
        if not target.exists() or (anchor and anchor not in anchors_in(target))
    ]
    assert broken == []


def test_every_page_is_listed_in_the_readme_or_the_reference():
    lists = {ROOT / "README.md", DOCS / "reference/README.md"}
    assert PAGES.keys() - lists - {target for page in lists for target, _ in links_in(page)} == set()


def test_the_pages_that_code_names_are_there():
    named = {name for path in SOURCES for name in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text())}
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_command_is_listed():
    table = PAGES[DOCS / "reference/configuration.md"].partition("## Settings")[0]
    assert [name for name in commands() if f"`{name}`" not in table] == []


def test_the_commands_and_options_that_are_shown_exist():
    known = {name: options_of(command) for name, command in commands().items()} | {
        "migrate": set(),
        "check": {"--deploy"},
    }
    shown = [
        line
        for text in PAGES.values()
        for code in [*(body for _, body in FENCED.findall(text)), *re.findall(r"`([^`]+)`", prose(text))]
        for line in re.findall(r"(?:^|\$ |\$\()casewright (\w+)([^#)\n]*)", code.replace("\\\n", ""), re.M)
    ]
    wrong = [line for line in shown if line[0] not in known or set(re.findall(r"--[\w-]+", line[1])) - known[line[0]]]
    assert (wrong, len(shown) > 50) == ([], True)


def test_every_setting_is_documented_and_no_other():
    limits = {f"CASEWRIGHT_LIMIT_{field.name.upper()}" for field in fields(Limits)}
    read = set(SETTING.findall((ROOT / "webapp/settings.py").read_text()))
    manual = "".join(text for page, text in PAGES.items() if page.name not in ("architecture.md", "performance.md"))
    table = PAGES[DOCS / "reference/configuration.md"].partition("## Limits")[2]
    documented = {name for name in SETTING.findall(manual) if not name.startswith("CASEWRIGHT_CREDENTIAL_")}
    documented |= {f"CASEWRIGHT_LIMIT_{name}" for name in re.findall(r"^\| `([A-Z_]+)` \|", table, re.M)}

    assert documented == read | limits
