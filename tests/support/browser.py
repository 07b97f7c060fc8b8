"""Chromium, driven as a user would drive it. A console error or a request to another host fails the test."""

import os
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from orchestrator.people.accounts import sign_in_path
from tests.support.programs import ROOT, require_program

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
AXE = ROOT / "webapp/frontend/node_modules/axe-core/axe.min.js"
# Chromium logs every refusal, also those that a page then shows to its user.
REFUSAL = "Failed to load resource: the server responded with a status of 4"


@contextmanager
def chromium():
    program = require_program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visiting(browser, address, user=None, **options):
    """Yields a page in a fresh profile, signed in if there is a user."""
    faults = []

    def on_console(message):
        is_shown = message.text.startswith(REFUSAL) and "/static/" not in message.location["url"]
        if message.type == "error" and not is_shown:
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith((f"{address}/", "data:")):
            faults.append(f"asked for {request.url}")

    options = {"viewport": {"width": 1280, "height": 800}, "locale": "en-GB"} | options
    with browser.new_context(base_url=address, **options) as context:
        page = context.new_page()
        page.on("console", on_console)
        page.on("request", on_request)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(f"a script ran: {dialog.message}"), dialog.dismiss()))
        if user:
            page.goto(sign_in_path(user, timedelta(hours=1)))
        yield page
    assert faults == [], faults


def in_light_and_dark(page):
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        yield scheme


def serious_findings(page):
    """What axe-core rates serious or critical on the page as it stands, in light and in dark."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    return [
        f"{scheme}: {violation['id']}: {node['html'][:200]}: {node['failureSummary']}"
        for scheme in in_light_and_dark(page)
        for violation in page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        for node in violation["nodes"]
        if node["impact"] in ("serious", "critical")
    ]


def check_page(page, name):
    """Fails on a serious finding or a page wider than its window. With $SCREENSHOTS, pictures go to that folder."""
    if folder := os.environ.get("SCREENSHOTS"):
        take_screenshots(page, Path(folder, name))
    assert "\n".join(serious_findings(page)) == ""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"


def take_screenshots(page, stem):
    for scheme in in_light_and_dark(page):
        page.screenshot(path=f"{stem}-{scheme}.png", full_page=True, caret="initial")
