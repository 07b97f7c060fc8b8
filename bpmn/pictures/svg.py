"""A diagram as a standalone SVG, with the way that an instance took through it."""

from collections.abc import Mapping

from lxml import etree

from bpmn.pictures.canvas import INK, PAPER, SVG, Pen, add
from bpmn.pictures.document import (
    DATA,
    SUBPROCESSES,
    Document,
    Tag,
    bounds_of,
    id_of,
    is_event,
    is_gateway,
    kind_of,
    nodes_in,
    text_of,
    waypoints_of,
)
from bpmn.pictures.geometry import Box, Point, around
from bpmn.pictures.layout import laid_out
from bpmn.pictures.shapes import draw_line, draw_shape
from bpmn.pictures.text import LABEL_WIDTH, label_size, width_of

Marks = Mapping[str, Mapping[str, int]]
"""Counts by id of what is "taken" (elements and flows), "active" and "failed"."""

# The last that applies wins.
COLOURS = {"taken": ("#1a7f4b", "#e6f5ec"), "active": ("#1f5fd0", "#e4eeff"), "failed": ("#c0262d", "#fde9e9")}
WORDS = {"taken": "passed", "active": "waiting", "failed": "incidents"}
SIGNS = {"taken": "\u2713", "active": "\u25b6", "failed": "!"}
MARGIN = 24


def to_svg(file: str, content: bytes, process: str | None = None, marks: Marks | None = None) -> str:
    """Of a file's diagrams, the one that shows most of `process`, which may also be a subprocess; else the first."""
    document = laid_out(file, content)
    subject = document.find(process)
    wanted = set() if subject is None else set(map(id_of, nodes_in(subject)))
    drawn = max(map(document.drawn_on, document.planes()), key=lambda each: len(wanted & each.keys()), default={})
    root = etree.Element(f"{{{SVG}}}svg", {"role": "img", "font-size": "12"}, nsmap={None: SVG})  # type: ignore[dict-item]
    root.attrib.update(
        {"font-family": "Arial, Helvetica, sans-serif", "stroke-linecap": "round", "stroke-linejoin": "round"}
    )
    add(root, "title").text = (subject is not None and text_of(subject)) or "".join(filter(str.isprintable, file))
    background = add(root, "rect", fill=PAPER)
    corners: list[Point] = []
    for id in sorted(drawn, key=lambda id: layer_of(document.by_id[id], drawn[id])):
        counts = {mark: count for mark in COLOURS if (count := (marks or {}).get(mark, {}).get(id))}
        corners += draw(root, document, document.by_id[id], drawn[id], counts)
    inner = around(corners or [(0, 0)])
    frame = Box(inner.x - MARGIN, inner.y - MARGIN, inner.width + 2 * MARGIN, inner.height + 2 * MARGIN)
    sizes = {name: str(round(number)) for name, number in frame._asdict().items()}
    background.attrib.update(list(sizes.items()))
    root.attrib.update({"viewBox": " ".join(sizes.values()), "width": sizes["width"], "height": sizes["height"]})
    return etree.tostring(root, encoding="unicode")


def layer_of(tag: Tag, shape: Tag) -> tuple[int, float]:
    """A file's own order may put a subprocess over its contents."""
    box = bounds_of(shape)
    if box is None:
        return 1, 0
    return 0 if kind_of(tag) in ("participant", "lane", "callActivity", *SUBPROCESSES) else 2, -box.width * box.height


def draw(root: Tag, document: Document, tag: Tag, shape: Tag, counts: dict[str, int]) -> list[Point]:
    """Returns the corners of what it drew."""
    mark = next(reversed(counts), None)
    pen = Pen(add(root, "g", data_element=id_of(tag), data_mark=mark), *(COLOURS[mark] if mark else (INK, PAPER)))
    if counts:
        pen.add("title").text = ", ".join(f"{WORDS[mark]}: {count}" for mark, count in counts.items())
    box, points = bounds_of(shape), waypoints_of(shape)
    if box:
        draw_shape(pen, document, tag, shape, box)
        points = [(box.x, box.y), (box.right, box.bottom)]
        below = box.centre[0], box.y if kind_of(tag) == "group" else box.bottom
    else:
        draw_line(pen, document, tag, points)
        middle = (len(points) - 1) // 2
        below = around(points[middle : middle + 2]).centre
    right, top = (box.right + 8, box.y) if box else (below[0] + 14, below[1] + 12)
    for each, count in reversed(counts.items()):
        # So that colour alone never tells: a flow's state follows from its ends, but for a count.
        if box or count > 1:
            right -= draw_badge(pen, f"{SIGNS[each]} {count:,}" if count > 1 else SIGNS[each], each, right, top)

    has_outer_label = not box or is_event(tag) or is_gateway(tag) or kind_of(tag) in ("group", *DATA)
    if has_outer_label and (text := label_of(document, tag)):
        given = bounds_of(shape.find("{*}BPMNLabel"))
        x, y = (given.centre[0], given.y) if given and given.width else (below[0], below[1] + 5)
        room = max(given.width + 6 if given else 0, LABEL_WIDTH)
        pen.text(text, Box(x - room / 2, y, room, 0), is_centred=False)
        width, height = label_size(text, room)
        points += [(x - width / 2, y), (x + width / 2, y + height)]
    return points


def label_of(document: Document, tag: Tag) -> str:
    category = document.find(tag.get("categoryValueRef"))
    return text_of(tag) if category is None else category.get("value", "")


def draw_badge(pen: Pen, text: str, mark: str, right: float, y: float) -> float:
    """Returns the room that it took."""
    width = max(16, width_of(text) + 11)
    box = Box(right - width, y - 8, width, 16)
    pen.rect(box, 1, 8, fill=COLOURS[mark][0], stroke=PAPER)
    pen.text(text, box, fill=PAPER, font_size=10, font_weight="bold")
    return width + 2
