"""Writing SVG. It uses attributes and no styles, so that it looks the same alone and inside a page."""

from lxml import etree

from bpmn.pictures.document import Tag
from bpmn.pictures.geometry import Box, Point
from bpmn.pictures.text import LINE_HEIGHT, wrapped

SVG = "http://www.w3.org/2000/svg"
INK, PAPER = "#22242a", "#ffffff"


class Pen:
    """Draws into one group, in its colours."""

    def __init__(self, group: Tag, ink: str = INK, paper: str = PAPER) -> None:
        self.group, self.ink, self.paper = group, ink, paper

    def add(self, name: str, **attributes: object) -> Tag:
        return add(self.group, name, **attributes)

    def path(self, d: str, width: float = 2, fill: str = "none", at: Point | None = None, **more: object) -> None:
        place = {"transform": f"translate({at[0]:g} {at[1]:g})"} if at else {}
        self.add("path", **{"d": d, "stroke": self.ink, "stroke_width": width, "fill": fill} | place | more)

    def rect(self, box: Box, width: float = 2, radius: float = 0, **more: object) -> None:
        style = {"rx": radius, "stroke": self.ink, "stroke_width": width, "fill": self.paper}
        self.add("rect", **box._asdict() | style | more)

    def symbol(self, outline_and_lines: tuple[str, str], at: Point, is_filled: bool) -> None:
        outline, lines = outline_and_lines
        self.path(outline, 1.2, self.ink if is_filled else self.paper, at)
        if lines:
            self.path(lines, 1.2, at=at, stroke=self.paper if is_filled else self.ink)

    def text(self, text: str, box: Box, anchor: str = "middle", is_centred: bool = True, **more: object) -> None:
        if lines := wrapped(text, box.width):
            x = box.centre[0] if anchor == "middle" else box.x
            top = box.centre[1] - LINE_HEIGHT * len(lines) / 2 if is_centred else box.y
            block = self.add("text", **{"text_anchor": anchor, "fill": INK} | more)
            for number, line in enumerate(lines):
                span = add(block, "tspan", x=x, y=top + LINE_HEIGHT * number + 11)
                # The space is not shown, but keeps the words apart for a search or a screen reader.
                span.text = line if number == len(lines) - 1 else f"{line} "


def add(parent: Tag, name: str, **attributes: object) -> Tag:
    given = {key.replace("_", "-"): value for key, value in attributes.items() if value is not None}
    texts = {key: f"{round(value, 1):.10g}" if isinstance(value, float) else str(value) for key, value in given.items()}
    return etree.SubElement(parent, f"{{{SVG}}}{name}", texts)
