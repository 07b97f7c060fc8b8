"""Each BPMN element in its notation."""

import math

from bpmn.pictures import symbols
from bpmn.pictures.canvas import PAPER, Pen
from bpmn.pictures.document import (
    DATA,
    SUBPROCESSES,
    Document,
    Tag,
    children,
    is_event,
    is_gateway,
    is_true,
    kind_of,
    text_of,
)
from bpmn.pictures.geometry import Box, Point

BAND = 30


def draw_shape(pen: Pen, document: Document, tag: Tag, shape: Tag, box: Box) -> None:
    kind = kind_of(tag)
    if is_event(tag):
        draw_event(pen, tag, box)
    elif is_gateway(tag):
        draw_gateway(pen, tag, shape, box)
    elif kind in DATA:
        draw_data(pen, document, tag, box)
    elif kind in ("participant", "lane"):
        draw_band(pen, tag, shape, box)
    elif kind == "textAnnotation":
        pen.path(f"M10 0h-10v{box.height:g}h10", 1, at=(box.x, box.y))
        pen.text(text_of(tag), Box(box.x + 6, box.y + 5, max(box.width - 6, 40), 0), "start", is_centred=False)
    elif kind == "group":
        pen.rect(box, 1.5, 10, fill="none", stroke_dasharray="10 5 1 5")
    elif kind == "message":
        pen.symbol(symbols.ENVELOPE, box.centre, is_filled=False)
    else:
        draw_activity(pen, tag, shape, box)


def trigger_of(event: Tag) -> str | None:
    kinds = [kind_of(tag) for tag in event if kind_of(tag).endswith("EventDefinition")]
    if len(kinds) > 1:
        return "parallel" if is_true(event, "parallelMultiple") else "multiple"
    return kinds[0].removesuffix("EventDefinition") if kinds else None


def draw_event(pen: Pen, tag: Tag, box: Box) -> None:
    kind, radius = kind_of(tag), round(min(box.width, box.height) / 2, 1)
    interrupts = is_true(tag, "cancelActivity", True) and is_true(tag, "isInterrupting", True)
    rings = {"startEvent": [(radius, 2.0)], "endEvent": [(radius, 4.0)]}.get(kind, [(radius, 1.5), (radius - 3, 1.5)])
    for ring, width in rings:
        pen.path(
            symbols.circle(abs(ring)), width, pen.paper, box.centre, stroke_dasharray=None if interrupts else "5 4"
        )
    if symbol := symbols.EVENTS.get(trigger_of(tag) or ""):
        pen.symbol(symbol, box.centre, is_filled=kind in ("endEvent", "intermediateThrowEvent"))


def draw_gateway(pen: Pen, tag: Tag, shape: Tag, box: Box) -> None:
    x, y, kind = box.width / 2, box.height / 2, kind_of(tag)
    pen.path(f"M{-x:g} 0L0 {-y:g}L{x:g} 0L0 {y:g}z", 2, pen.paper, box.centre)
    if kind == "eventBasedGateway" and is_true(tag, "instantiate"):
        kind = "parallelStartingGateway" if tag.get("eventGatewayType") == "Parallel" else "startingGateway"
    if kind in symbols.GATEWAYS and (kind != "exclusiveGateway" or is_true(shape, "isMarkerVisible")):
        d, width = symbols.GATEWAYS[kind]
        place = f"translate({box.centre[0]:g} {box.centre[1]:g}) scale({min(x, y) / 25:.2f})"
        pen.path(d, width, transform=place)


def draw_activity(pen: Pen, tag: Tag, shape: Tag, box: Box) -> None:
    kind, is_expanded = kind_of(tag), is_true(shape, "isExpanded")
    is_for_events = is_true(tag, "triggeredByEvent")
    paper = PAPER if is_expanded else pen.paper
    pen.rect(box, 5 if kind == "callActivity" else 2, 10, fill=paper, stroke_dasharray="1 4" if is_for_events else None)
    if kind == "transaction":
        pen.rect(Box(box.x + 3, box.y + 3, abs(box.width - 6), abs(box.height - 6)), 1.5, 7, fill="none")
    if kind in symbols.TASKS:
        pen.symbol(symbols.TASKS[kind], (box.x + 15, box.y + 14), is_filled=kind == "sendTask")
    if is_for_events and not is_expanded:
        for start in list(children(tag, "startEvent"))[:1]:
            draw_event(pen, start, Box(box.x + 4, box.y + 4, 28, 28))
    pen.text(text_of(tag), Box(box.x + 7, box.y + 5, box.width - 14, box.height - 10), is_centred=not is_expanded)

    markers = ["loop" for _ in children(tag, "standardLoopCharacteristics")]
    for loop in children(tag, "multiInstanceLoopCharacteristics"):
        markers.append("sequential" if is_true(loop, "isSequential") else "parallel")
    markers += ["compensation"] * is_true(tag, "isForCompensation")
    markers += ["collapsed"] * (kind in (*SUBPROCESSES, "callActivity") and not is_expanded)
    markers += ["adHoc"] * (kind == "adHocSubProcess")
    for number, marker in enumerate(markers):
        at = box.centre[0] + 18 * number - 9 * (len(markers) - 1), box.bottom - 11
        pen.path(symbols.ACTIVITY_MARKERS[marker], 2 if marker in ("parallel", "sequential") else 1.3, at=at)


def draw_data(pen: Pen, document: Document, tag: Tag, box: Box) -> None:
    kind, corner, width, height = kind_of(tag), (box.x, box.y), box.width, box.height
    if kind.startswith("dataStore"):
        arc = f"a{width / 2:g} 7 0 0 0"
        pen.path(f"M0 7v{height - 14:g}{arc} {width:g} 0V7{arc} {-width:g} 0z", 2, pen.paper, corner)
        pen.path("".join(f"M0 {y}{arc} {width:g} 0" for y in (7, 12, 17)), 1.5, at=corner)
        return
    pen.path(f"M0 0H{width - 12:g}l12 12V{height:g}H0zM{width - 12:g} 0v12h12", 2, pen.paper, corner)
    if kind in ("dataInput", "dataOutput"):
        pen.symbol(("M4 8h7v-4l6 7l-6 7v-4h-7z", ""), corner, is_filled=kind == "dataOutput")
    declared = document.find(tag.get("dataObjectRef"))
    if is_true(tag if declared is None else declared, "isCollection"):
        pen.path(symbols.ACTIVITY_MARKERS["parallel"], at=(box.centre[0], box.bottom - 9))


def draw_band(pen: Pen, tag: Tag, shape: Tag, box: Box) -> None:
    is_pool = kind_of(tag) == "participant"
    pen.rect(box, 1.5, fill="none")
    if is_pool and not tag.get("processRef"):
        pen.text(text_of(tag), box)
    elif is_true(shape, "isHorizontal", True):
        turn = f"translate({box.x:g} {box.bottom:g}) rotate(-90)"
        pen.text(text_of(tag), Box(0, 0, box.height, BAND), transform=turn)
        if is_pool:
            pen.path(f"M{BAND} 0v{box.height:g}", 1.5, at=(box.x, box.y))
    else:
        pen.text(text_of(tag), box._replace(height=BAND))
        if is_pool:
            pen.path(f"M0 {BAND}h{box.width:g}", 1.5, at=(box.x, box.y))
    if tag.find("{*}participantMultiplicity") is not None:
        pen.path(symbols.ACTIVITY_MARKERS["parallel"], at=(box.centre[0], box.bottom - 10))


def draw_line(pen: Pen, document: Document, tag: Tag, points: list[Point]) -> None:
    kind = kind_of(tag)
    line = "M" + "L".join(f"{x:g} {y:g}" for x, y in points)

    def tip(d: str, fill: str, ordered: list[Point]) -> None:
        """At the last point, pointing the way that the line arrives."""
        x, y = ordered[-1]
        from_x, from_y = next((point for point in reversed(ordered) if point != (x, y)), (x - 1, y))
        angle = math.degrees(math.atan2(y - from_y, x - from_x))
        pen.path(d, 1.3, fill, transform=f"translate({x:g} {y:g}) rotate({angle:.0f})")

    if kind == "sequenceFlow":
        pen.path(line)
        tip("M-1 0l-10 -5v10z", pen.ink, points)
        source = document.find(tag.get("sourceRef"))
        if source is not None and document.find(source.get("default")) is tag:
            tip("M-6 -5l-6 10", "none", points[::-1])
        elif source is not None and not is_gateway(source) and tag.find("{*}conditionExpression") is not None:
            tip("M0 0l-8 -5l-8 5l8 5z", PAPER, points[::-1])
    elif kind == "messageFlow":
        pen.path(line, 1.5, stroke_dasharray="9 7")
        tip("M0 0l-11 -5v10z", PAPER, points)
        tip(symbols.circle(4, -4), PAPER, points[::-1])
    else:
        pen.path(line, 1.8, stroke_dasharray="0.5 5")
        direction = tag.get("associationDirection", "One" if kind.startswith("data") else "None")
        for ordered in {"One": [points], "Both": [points, points[::-1]]}.get(direction, []):
            tip("M-9 -5l9 5l-9 5", "none", ordered)
