"""Chromium, driven as a user would drive it. A console error or a request to another host fails the test."""

from contextlib import contextmanager
from datetime import timedelta

from playwright.sync_api import sync_playwright

from orchestrator.people.accounts import sign_in_path
from tests.support.programs import require_program

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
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
    assert faults == []
