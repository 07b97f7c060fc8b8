"""Fitting text with no font at hand. Widths are roughly those of Arial at 12 pixels."""

from unicodedata import east_asian_width

LINE_HEIGHT = 14
LABEL_WIDTH = 90
OVERHANG = 12
CHARACTERS_MAX = 2000


def width_of(text: str) -> float:
    return sum(map(character_width, text))


def character_width(character: str) -> float:
    if character in " .,:;!'|()-/fijlrtI":
        return 3.4
    if character in "mwMW@%" or east_asian_width(character) in "WF":
        return 10 if character.isascii() else 12
    return 8.3 if character.isupper() else 6.6


def wrapped(text: str, width: float) -> list[str]:
    """A word that is too long for a line of its own is cut."""
    lines: list[str] = []
    for paragraph in filter(str.strip, text[:CHARACTERS_MAX].splitlines()):
        used = width
        for word in paragraph.split():
            if (used := used + width_of(f" {word}")) <= width:
                lines[-1] += f" {word}"
                continue
            lines.append("")
            used = 0
            for character in word:
                if lines[-1] and used + character_width(character) > width + OVERHANG:
                    lines.append("")
                    used = 0
                lines[-1] += character
                used += character_width(character)
    return lines


def label_size(text: str, width: float = LABEL_WIDTH) -> tuple[float, float]:
    lines = wrapped(text, width)
    return round(max(map(width_of, lines), default=0)), LINE_HEIGHT * len(lines)
