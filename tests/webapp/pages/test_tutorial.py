"""docs/tutorial.md, followed as its reader would. The commands, files and tables are taken from the page."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support.browser import visiting
from tests.support.manual import DOCS, blocks, rows, session
from tests.support.studio import press, settled, shape

TUTORIAL = (DOCS / "tutorial.md").read_text()
APPEND = {"Task": "append-task", "Gateway": "gateway", "End event": "end-event"}


def test_the_tutorial_leads_from_a_blank_diagram_to_a_worked_case(browser, casewright, tmp_path):
    def run(words):
        assert words[0] == "casewright"
        return casewright(*words[1:], cwd=tmp_path)

    [(user, _), ((_, serve), _)], deploying = map(session, blocks(TUTORIAL, "console"))
    (tmp_path / "claims.csv").write_text(*blocks(TUTORIAL, "csv"))
    link = run(user).stdout.strip()

    with casewright.serving(serve, cwd=tmp_path) as (address, _), visiting(browser, address) as page:
        page.goto(urlsplit(link).path)
        draw_the_process(page)
        describe_the_events(page)
        fill_in_the_table(page)
        make_the_form(page)
        download(page, tmp_path)
        for words, printed in deploying:
            done = run(words)
            assert done.stderr + done.stdout == printed
        work_the_cases(page)

    history = run(["casewright", "export", "claim"]).stdout
    assert (history.count(",Assessed,"), history.count(",Paid,")) == (2, 4)


def draw_the_process(page):
    follow(page, "Design")
    page.get_by_label("A new process").fill("Claim")
    press(page, "Draw")
    shape(page, "claim_start").click()
    for kind, becomes, name, settings in rows(TUTORIAL, "Shape")[1:]:
        draw(page, kind, becomes, name)
        for label, value in re.findall(r"\*\*([^*]+)\*\*[^*]*?: `([^`]+)", settings):
            set_in_panel(page, label, value)
    page.locator(".djs-shape[data-element-id^=Gateway]").first.click()
    draw(page, "End event", "", "Paid")

    press(page, "Fit")
    task = page.locator(".djs-shape", has_text="Assess the").bounding_box()
    page.mouse.click(task["x"] - 15, task["y"] + task["height"] / 2)
    type_into(page.get_by_role("textbox", name="Condition expression"), said('route = "review"'))
    expect(page.locator("#findings .said")).to_have_text([re.compile("decision triage"), re.compile("form assessment")])


def draw(page, kind, becomes, name):
    if kind in APPEND:
        page.locator(f"[data-action='append.{APPEND[kind]}']").click()
        page.keyboard.press("Escape")
    if becomes:
        page.locator("[data-action='replace']").click()
        page.locator(".djs-popup").get_by_text(becomes, exact=True).click()
        page.keyboard.press("Escape")
    set_in_panel(page, "Name", name, "general")


def set_in_panel(page, label, value, group=None):
    if label == "Select":
        press(page, label)
        page.locator("#templates").get_by_role("button", name=value).click()
        return
    group = group or {"Name": "message", "Type": "form"}.get(label)
    within = page.locator(f"[data-group-id=group-{group}]" if group else ".bio-properties-panel")
    field = within.get_by_label(re.compile(rf"^{label}"))
    if field.evaluate("field => field.tagName") == "SELECT":
        field.select_option(label=value)
    else:
        field.fill(value)
        field.blur()


def describe_the_events(page):
    new_file(page, "Rule file", "claims")
    type_into(page.locator(".cm-content"), *blocks(TUTORIAL, "yaml"))


def fill_in_the_table(page):
    new_file(page, "Decision", "triage")
    (*inputs, _), *rules = rows(TUTORIAL, "`event.amount`")
    page.get_by_title("Add input").click()
    for column, expression in enumerate(inputs):
        page.locator("th.input-cell").nth(column).dblclick()
        type_into(page.get_by_label("Input expression"), expression)
        page.get_by_label("Type", exact=True).fill("number")
        page.locator("h1").click()
    for row, cells in enumerate(rules):
        if row:
            page.get_by_title("Add rule").click()
        for column, cell in enumerate(cells):
            type_into(page.locator(f"td[data-coords='{row}:{column}']"), cell)


def make_the_form(page):
    new_file(page, "Form", "assessment")
    page.locator(".fjs-palette-field", has_text="Text area").hover()
    page.mouse.down()
    verdict = page.locator(".fjs-element[data-id=verdict]").bounding_box()
    page.mouse.move(verdict["x"] + 100, verdict["y"] + verdict["height"] + 40, steps=8)
    page.mouse.up()
    expect(page.get_by_label("Field label")).to_have_text("Text area")
    type_into(page.get_by_label("Field label"), said("Reason"))
    expect(page.locator(".fjs-form-field-textarea")).to_contain_text("Reason")
    set_in_panel(page, "Key", said("reason"))
    expect(page.locator("#findings")).to_contain_text("The draft can run")


def download(page, folder):
    follow(page, "Overview")
    with page.expect_download() as started:
        follow(page, "Download as zip")
    started.value.save_as(folder / started.value.suggested_filename)


def work_the_cases(page):
    follow(page, "Work")
    expect(page.locator("tbody tr")).to_have_text([re.compile("C-104"), re.compile("C-105")])
    follow(page, "C-105")
    expect(page.locator("main")).to_contain_text(re.compile(r"Claims in a year\s*3"))
    page.get_by_label("Reject").check()
    page.get_by_role("textbox", name="Reason").fill("A third claim, and no receipt")
    page.get_by_role("button", name="Submit and next").click()
    expect(page.locator("h1")).to_contain_text("C-104")
    expect(page.get_by_label("Approve")).to_be_visible()
    page.keyboard.press("1")
    page.keyboard.press("Control+Enter")
    expect(page).not_to_have_url(re.compile("/tasks/"))


def said(value):
    assert f"`{value}`" in TUTORIAL
    return value


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def new_file(page, kind, name):
    press(page, "New file")
    page.locator("#new-file").get_by_text(kind, exact=True).click()
    page.get_by_label("File name").fill(said(name))
    press(page, "Create")
    expect(page.locator("h1")).to_contain_text(name)
    settled(page)


def type_into(editor, text):
    editor.click()
    editor.page.keyboard.press("Control+a")
    # Typing over a selection, Chromium tries an inline style of its own, and logs that the page forbids it.
    editor.page.keyboard.press("Backspace")
    editor.page.keyboard.insert_text(text)
