"""Writing a run as a column of a sheet."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from django.conf import settings

from bpmn.errors import InvalidFiles, Rejection
from bpmn.feel.text import to_literal
from orchestrator.tables.sheets import Sheet, read_sheets
from workers.scenarios.cells import Cell, Mismatch, written, written_name
from workers.scenarios.expectations import CHECK
from workers.scenarios.results import Action
from workers.scenarios.running import act, run_case
from workers.scenarios.scene import Scene, place_of
from workers.scenarios.script import Place, Script, rules_of
from workers.scenarios.sheet import REMARK, STEPS, Step, is_header, label_in, read_cases
from workers.scenarios.stage import Stage
from workers.scenarios.theatre import Draft, Theatre
from workers.scenarios.trying import step_for

PATH_MAX = 100
VALUE_CHARACTERS_MAX = 200


def as_column(
    theatre: Theatre, files: Mapping[str, bytes], actions: Sequence[Action], name: str, sheet: bytes
) -> bytes:
    if not name.strip() or not actions:
        raise Rejection("a scenario needs a name, and at least one action")
    draft, steps = Draft(files), list(map(step_for, actions))
    try:
        with theatre.stage_for(draft, steps) as stage:
            done = list(carried_out(stage, steps))
            expected = list(outcome(Scene(stage)))
        # What differs from one run to the next, such as a random id, cannot be expected.
        with theatre.stage_for(draft, steps) as stage:
            list(carried_out(stage, steps))
            done += [step for step in expected if holds(stage, step)]
    except Mismatch as mismatch:
        raise Rejection(str(mismatch)) from None
    content = with_column(sheet, name, done)
    if failure := run_case(theatre, draft, read_cases("the sheet", content)[-1], set()).failure:
        raise InvalidFiles([failure])
    return content


def carried_out(stage: Stage, steps: list[Step]) -> Iterator[Step]:
    for step in steps:
        refused = act(stage, step)
        yield by_name(stage.script, step)
        if refused:
            yield expecting("Expect refusal", refused.reason)


def by_name(script: Script, step: Step) -> Step:
    places = script.element_names.get(step.cell.text) if step.label in ("Answer", "Worker", "Stand in for") else []
    return replace(step, cell=Cell("", written(script.name_of(places[0])))) if len(places) == 1 else step


def expecting(label: str, text: str) -> Step:
    return Step(label, Cell("", written(text)))


def outcome(scene: Scene) -> Iterator[Step]:
    name_of = scene.stage.script.name_of
    if scene.instances:
        yield expecting("Expect path", " > ".join(map(name_of, scene.path(scene.newest)[:PATH_MAX])))
    yield expecting("Expect waiting at", "; ".join(map(name_of, scene.waiting()[0])) or "nothing")
    for instance in scene.newest:
        if instance.end_element and not instance.call:
            yield expecting("Expect end", name_of(Place(instance.process, instance.end_element)))
    for key, decided in {each.decision: each for each in scene.decisions()}.items():
        if key not in scene.stage.script.decisions:
            continue
        yield expecting("Expect decision", key)
        yield Step("Expect result", Cell("", written(decided.result)))
        if known := rules_of(scene.stage.script.logic[key]):
            yield Step("Expect rules", Cell("", "; ".join(known[id][0] for id in decided.rules) or "none"))
    for name, value in scene.variables().items():
        if len(text := written(value)) <= VALUE_CHARACTERS_MAX:
            yield Step("Expect variable", Cell("", text), written_name(name))
    for event_type, count in Counter(event["type"] for event in scene.events()).items():
        yield Step("Expect event", Cell("", written(event_type)), options={"times": Cell("", str(count))})
    for place in dict.fromkeys(map(place_of, scene.incidents())):
        yield expecting("Expect incident", name_of(place))


def holds(stage: Stage, step: Step) -> bool:
    with suppress(Mismatch):
        CHECK[step.label](Scene(stage), step)
        return True
    return False


def with_column(content: bytes, name: str, steps: list[Step]) -> bytes:
    """Added to the sheet's last table, in the rows that it has where their labels fit."""
    found = (
        read_sheets(content, is_header, settings.LIMITS.upload_bytes)
        if content
        else [Sheet("", {1: {1: "Scenario"}}, ",")]
    )
    if not found or not found[0].separator:
        raise Rejection("a column can only be added to a scenario sheet in CSV; save this one in a new file")
    sheet = found[0]
    rows = [dict(sheet.rows.get(at, {})) for at in range(1, max(sheet.rows) + 1)]
    at = max((index for index, row in enumerate(rows) if is_header(list(row.values()))), default=0)
    left, column = min(rows[at]), 1 + max(max(row, default=0) for row in rows[at:])
    rows[at][column] = to_literal(name) if REMARK.match(name) else written(name)

    def label_at(index: int) -> tuple[str | None, str]:
        return label_in(rows[index].get(left, ""))

    def put(label: str, cell: Cell, first: int, end: int) -> int:
        index = next((index for index in range(first, end) if label_at(index) == label_in(label)), end)
        if index == end:
            rows.insert(end, {left: label})
        rows[index][column] = cell.raw
        return index

    def next_step(index: int) -> int:
        return next((later for later in range(index + 1, len(rows)) if label_at(later)[0] in STEPS), len(rows))

    for step in steps:
        at = put(f"{step.label} {step.name}".strip(), step.cell, at + 1, len(rows))
        for label, cell in (step.options | {f"with {key}": cell for key, cell in step.values.items()}).items():
            put(label, cell, at + 1, next_step(at))

    text = io.StringIO()
    width = max(max(row, default=0) for row in rows)
    csv.writer(text, delimiter=sheet.separator).writerows([row.get(at + 1, "") for at in range(width)] for row in rows)
    # Excel takes a file without the mark for one in the system's own encoding.
    return text.getvalue().encode("utf-8-sig")
