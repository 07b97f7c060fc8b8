"""What to write instead, for slips that come from other languages or from YAML."""

import re

# What the mistake says, what its line has, and the advice. The first that fits is given.
HINTS = [
    ("expected", r"==", "compare with one `=`"),
    ("expected", r"&&|\|\||\b(AND|OR)\b", "write `and` and `or`, in small letters"),
    ("expected|YAML", r":\s*!", "write `not(...)`"),
    ("expected", r"[≥≤≠]", "write >=, <= or !="),
    ("expected a value", r"['\u2018\u2019\u201c\u201d]", 'put text in straight double quotes, as in "GOLD"'),
    ("expected", "[\u2013\u2014\u2212]", "type - in place of the long dash"),
    ("expected", r"\d,\d{3}", "write a number with no separators"),
    ("no function", r"\b(len|size|length)\(", "count() gives the length of a list"),
    ("no function", r"(?i)\b(avg|average)\(", "mean() gives the average"),
    ("no function", r"\b[A-Z]+\(", "functions are in small letters"),
    ("no function", "", "one in Python must be listed under `functions`"),
    (r"unknown name `P[T\d]\w+`", "", 'in an expression, a length is written @"P1D"'),
    ("unknown name `(True|False|None)`", "", "write true, false or null"),
    (r"unknown name `\w+`; use", "", "text needs quotes, and in YAML two kinds, as in '\"GOLD\"'"),
    ("unknown event", r"each:[^[{]*,", "put several in brackets, as in [A, B]"),
    ("unknown feature `[^`]*,", "", "put several in brackets, as in [a, b]"),
    ("unknown kind", r"\b(text|str|varchar)\b", "text is `string`"),
    ("`once` must be", "", "write `once: {by: account, per: P1D}`"),
    ("YAML: unacceptable character", "", "save the file as UTF-8"),
    ("YAML", "\xa0", "it has a no-break space, as pasted text may; type the spaces again"),
    ("YAML", r"^ *\t", "indent with spaces"),
    ("YAML", r"because:", "put the words in quotes"),
    ("a name has", r"\w:\w", "put a space after each colon"),
    ("YAML|a name has", r"\{.*\w[(\[]", "inside { }, put an expression with a comma or a bracket in quotes"),
    ("mapping values are not allowed", "", "line it up with the keys beside it, and quote a value that has a colon"),
]


def with_hint(message: str, content: bytes, line: int | None) -> str:
    lines = content.decode(errors="replace").splitlines()
    text = lines[line - 1][:1000] if line and line <= len(lines) else ""
    hint = next((hint for says, has, hint in HINTS if re.search(says, message) and re.search(has, text)), None)
    return f"{message} ({hint})" if hint else message
