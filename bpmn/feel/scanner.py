"""FEEL's tokens. They are read on demand, because where a name ends depends on the names that are known by then."""

import re
from collections.abc import Iterable
from decimal import DecimalException

from bpmn.feel.limits import NESTING_MAX, PARTS_MAX, SOURCE_LENGTH_MAX, ExpressionError, too_deep
from bpmn.feel.values import DECIMAL128, Number

SYMBOLS = "\u200c\u200d\u2070-\u218f\U00010000-\U000effff"
PART = rf"[\w?\u00b7\u0300-\u036f{SYMBOLS}]"
WORD = re.compile(rf"(?!\d){PART}+")
WORD_PART = re.compile(PART)
NEXT_WORD = re.compile(rf"\s+({PART}+)")
QUOTED_NAME = re.compile(r"`([^`]+)`")
# Where a name is being declared, its end is clear, so it may hold symbols.
KEY = re.compile(rf"(?!\d){PART}(?:{PART}|[\s./'\u2019+*-])*(?=:)")
NUMBER = re.compile(r"(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
STRING = re.compile(r'"((?:[^"\\]|\\.)*)"', re.DOTALL)
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|.)", re.DOTALL)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"}
BLANK = re.compile(r"(?:[\s\u200b\ufeff]+|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
NAME_ENDERS = frozenset({"and", "or", "in", "between", "instance", "then", "else", "return", "satisfies"})
CALLS_WITH_KEYWORDS = re.compile(
    r"(?:date\s+and\s+time|years\s+and\s+months\s+duration|get\s+or\s+else|and|or)(?=\s*\()"
)


class Cursor:
    """A position in a source text, always at the start of a token."""

    blank = BLANK

    def __init__(self, text: str) -> None:
        if len(text) > SOURCE_LENGTH_MAX:
            raise ExpressionError(f"the expression is longer than {SOURCE_LENGTH_MAX:,} characters; split it")
        self.text = text
        self.position = self.depth = self.parts = 0
        self.move_to(0)

    def move_to(self, position: int) -> None:
        blank = self.blank.match(self.text, position)
        self.position = blank.end() if blank else position

    def look(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.position)

    def read(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := self.look(pattern):
            self.move_to(match.end())
        return match

    def at(self, token: str) -> bool:
        if not self.text.startswith(token, self.position):
            return False
        return not token.isalpha() or ((word := self.look(WORD)) is not None and word[0] == token)

    def take(self, token: str) -> bool:
        if found := self.at(token):
            self.move_to(self.position + len(token))
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.wanted(f"'{token}'")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > NESTING_MAX + 1:
            raise too_deep()
        self.parts += 1
        if self.parts > PARTS_MAX:
            raise ExpressionError(f"the expression has more than {PARTS_MAX:,} parts; split it, or use a variable")

    def number(self) -> Number | None:
        match = self.look(NUMBER)
        if match is None:
            return None
        try:
            number = DECIMAL128.create_decimal(match[0])
        except DecimalException:
            raise self.wanted("a number below 1e6145") from None
        self.move_to(match.end())
        return int(number) if match[0].isdigit() and len(match[0]) <= DECIMAL128.prec else number

    def wanted(self, what: str) -> ExpressionError:
        rest = self.text[self.position :].partition("\n")[0]
        line = self.text.count("\n", 0, self.position) + 1
        column = self.position - self.text.rfind("\n", 0, self.position)
        place = f"column {column}" if line == 1 else f"line {line}, column {column}"
        return ExpressionError(f"expected {what} at {place}, but found {repr(rest[:30]) if rest else 'the end'}")


class Scanner(Cursor):
    def __init__(self, text: str, names: Iterable[str]) -> None:
        super().__init__(text)
        self.known: set[str] = set()
        self.known_lengths: dict[str, set[int]] = {}
        for name in names:
            self.learn(name)

    def learn(self, name: str) -> str:
        if (first := WORD.match(name)) and first[0] != name:
            self.known.add(name)
            self.known_lengths.setdefault(first[0], set()).add(len(name))
        return name

    def known_name(self, first_word: str) -> str:
        """The longest known name of several parts that starts here, if there is one."""
        for length in sorted(self.known_lengths.get(first_word, ()), reverse=True):
            name = self.text[self.position : self.position + length]
            if name in self.known and not WORD_PART.match(self.text, self.position + length):
                return name
        return ""

    def name(self) -> str:
        """The longer of a known name, and the words up to the next keyword."""
        if quoted := self.read(QUOTED_NAME):
            return quoted[1]
        if call := self.read(CALLS_WITH_KEYWORDS):
            return " ".join(call[0].split())
        first = self.look(WORD)
        if first is None:
            raise self.wanted("a name")
        end = first.end()
        while (word := NEXT_WORD.match(self.text, end)) and word[1] not in NAME_ENDERS:
            end = word.end()
        words, known = self.text[self.position : end], self.known_name(first[0])
        self.move_to(self.position + max(len(words), len(known)))
        return known if len(known) >= len(words) else " ".join(words.split())

    def key(self) -> str | None:
        """A name that is followed by a colon, which is left unread."""
        match = self.read(KEY)
        return " ".join(match[0].split()) if match else None

    def string(self) -> str:
        match = self.look(STRING)
        if match is None:
            raise self.wanted("a string in double quotes")
        try:
            text = ESCAPE.sub(unescape, match[1]).encode("utf-16", "surrogatepass").decode("utf-16")
        except ValueError:
            raise self.wanted("a string of valid Unicode") from None
        self.move_to(match.end())
        return text


def unescape(match: re.Match[str]) -> str:
    """An unknown escape is kept as it is, so that patterns can say `\\d`."""
    return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else ESCAPES.get(match[1], match[0])
