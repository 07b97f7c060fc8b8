"""BPMN's markers, as SVG paths around (0, 0)."""

import math


def circle(radius: float, x: float = 0, y: float = 0) -> str:
    arc = f"a{radius} {radius} 0 1 0"
    return f"M{x - radius} {y}{arc} {2 * radius} 0{arc} {-2 * radius} 0z"


def star(radii: list[float], corners: int) -> str:
    """A regular polygon, whose corners take these distances from the middle in turn."""
    angles = (2 * math.pi * corner / corners for corner in range(corners))
    points = ((radii[at % len(radii)], angle) for at, angle in enumerate(angles))
    return "M" + "L".join(f"{r * math.sin(angle):.1f} {-r * math.cos(angle):.1f}" for r, angle in points) + "z"


ENVELOPE = "M-9 -6h18v12h-18z", "M-9 -6l9 7l9 -7"
REWIND = "M-10 0l9 -6v12zM-1 0l9 -6v12z"
PLUS = "M-3 -10h6v7h7v6h-7v7h-6v-7h-7v-6h7z"
CROSS = "M-9 -5l4 -4l5 5l5 -5l4 4l-5 5l5 5l-4 4l-5 -5l-5 5l-4 -4l5 -5z"
PENTAGON = star([10], 5)

# Each has an outline, which is filled where the event is thrown, and lines on top of that.
EVENTS = {
    "message": ENVELOPE,
    "timer": (circle(11), "M2 -8L0 0h5M0 -11v2M0 11v-2M-11 0h2M11 0h-2"),
    "signal": ("M0 -11l9 17h-18z", ""),
    "error": ("M-9 9l5 -18l7 9l6 -9l-5 18l-7 -9z", ""),
    "escalation": ("M0 -10l8 19l-8 -8l-8 8z", ""),
    "conditional": ("M-7 -9h14v18h-14z", "M-5 -5h10M-5 -2h10M-5 2h10M-5 5h10"),
    "link": ("M-8 -4h9v-5l9 9l-9 9v-5h-9z", ""),
    "compensate": (REWIND, ""),
    "cancel": (CROSS, ""),
    "terminate": (circle(10), ""),
    "multiple": (PENTAGON, ""),
    "parallel": (PLUS, ""),
}
TASKS = {
    "userTask": ("M-8 9v-5q3 -4 8 -4t8 4v5z" + circle(4, 0, -4), "M-4 9v-4M4 9v-4"),
    "serviceTask": (star([9, 9, 6.5, 6.5], 32), circle(3)),
    "scriptTask": ("M-4 -8h12q-5 4 -2 8t-2 8h-12q5 -4 2 -8t2 -8z", "M-4 -4h6M-3 0h6M-2 4h6"),
    "businessRuleTask": ("M-9 -7h18v14h-18z", "M-9 -4h18M-9 -3h18M-9 2h18M-4 -3v10"),
    "manualTask": ("M-9 -2l4 -5h6l-2 3h10v3h-1v3h-1v3h-2v2h-14z", "M1 -1h7M1 2h6M1 5h4"),
    "sendTask": ENVELOPE,
    "receiveTask": ENVELOPE,
}
ACTIVITY_MARKERS = {
    "loop": "M-3 5A6 6 0 1 1 3 5M-3 1v4h-4",
    "parallel": "M-4 -6v12M0 -6v12M4 -6v12",
    "sequential": "M-6 -4h12M-6 0h12M-6 4h12",
    "compensation": "M-7 0l6 -5v10zM-1 0l6 -5v10z",
    "collapsed": "M-7 -7h14v14h-14zM-4 0h8M0 -4v8",
    "adHoc": "M-7 2q3 -7 7 -2t7 -2",
}
# Each with the width of its line.
GATEWAYS = {
    "exclusiveGateway": ("M-8 -9l16 18M8 -9l-16 18", 4),
    "parallelGateway": ("M0 -13v26M-13 0h26", 4),
    "inclusiveGateway": (circle(12), 2.5),
    "complexGateway": ("M0 -13v26M-13 0h26M-9 -9l18 18M9 -9l-18 18", 3),
    "eventBasedGateway": (circle(15) + circle(12) + star([8], 5), 1),
    "startingGateway": (circle(15) + PENTAGON, 1),
    "parallelStartingGateway": (circle(15) + PLUS, 1),
}
