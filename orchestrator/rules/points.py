"""A point as maps, databases and data frames write it."""

import re
from decimal import Decimal

DEGREES = r"[-+]?\d{1,3}(?:\.\d{1,30})?"
LAT, LON = rf"(?P<lat>{DEGREES})°?(?: ?(?P<ns>[NS]))?", rf"(?P<lon>{DEGREES})°?(?: ?(?P<ew>[EW]))?"
SPELLINGS = [
    # Two bare whole numbers are more likely two tags.
    re.compile(rf"(?=.*[.(°])\(? ?{LAT}(?: ?, ?| ){LON} ?\)?"),
    re.compile(r"(?P<lat>[-+]?\d{1,2},\d{2,30}) ?; ?(?P<lon>[-+]?\d{1,3},\d{2,30})"),
    re.compile(rf"(?i)POINT ?\((?P<lon>{DEGREES}) (?P<lat>{DEGREES})\)"),
]


def coordinates_in(text: str) -> list[Decimal] | None:
    """The latitude and the longitude."""
    text = " ".join(text.split())
    if not (found := next(filter(None, (spelling.fullmatch(text) for spelling in SPELLINGS)), None)):
        return None
    said = found.groupdict()
    lat, lon = (Decimal(said[name].replace(",", ".")) for name in ("lat", "lon"))
    return [-abs(lat) if said.get("ns") == "S" else lat, -abs(lon) if said.get("ew") == "W" else lon]
