"""The studio's editors, driven in a browser."""

import os
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import serious_findings, take_screenshots
from tests.support.drafts import address_of


def check_editor(page, name):
    """The editors' own markup is bpmn.io's, and is left out."""
    if folder := os.environ.get("SCREENSHOTS"):
        take_screenshots(page, Path(folder, name))
    theirs = page.locator(".surface, .panel")
    theirs.evaluate_all("all => all.forEach(each => each.style.visibility = 'hidden')")
    assert serious_findings(page) == []
    theirs.evaluate_all("all => all.forEach(each => each.style.visibility = null)")


def opened(page, draft, file, query=""):
    page.goto(address_of(draft, file) + query)
    expect(page.locator("#saving")).to_have_text("Saved")
    return page


def saving(page):
    return page.expect_response(lambda response: "/save?" in response.url)


def settled(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def shape(page, id):
    return page.locator(f".djs-element[data-element-id='{id}']")


def rename(page, id, name):
    shape(page, id).click()
    page.locator("#bio-properties-panel-name").fill(name)
    page.locator("#bio-properties-panel-name").blur()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
