"""A rule's derivation table and a file's glossary, in plain words."""

from collections.abc import Collection
from dataclasses import dataclass

from bpmn.feel import Name, walk
from orchestrator.rules import EventType, RuleFile
from orchestrator.rules.derivations import Row
from orchestrator.rules.fields import YEARS
from orchestrator.situations.files import LiveFile
from orchestrator.situations.phrases import Speaker
from orchestrator.situations.wording import a, key_words, length, listed, noun, window_words, words


@dataclass(frozen=True)
class RowInWords:
    number: int
    description: str
    trigger: str
    definitions: list[tuple[str, str]]
    conditions: list[str]
    once: str
    results: list[tuple[str, str]]


@dataclass(frozen=True)
class Term:
    name: str
    meaning: str
    description: str
    fields: list[tuple[str, str]]
    used_by: list[str]


def row_in_words(rules: RuleFile, row: Row) -> RowInWords:
    speaker = Speaker(rules, row)
    return RowInWords(
        row.number,
        row.description,
        trigger_words(speaker),
        [(name, speaker.value(formula.expression.text)) for name, formula in row.let],
        [said for _, said in speaker.conditions(row.when.expression.text)] if row.when else [],
        "withdrawn when this no longer holds" if row.withdraws else once_words(row),
        [(name, speaker.value(formula.expression.text)) for name, formula in row.emit],
    )


def trigger_words(speaker: Speaker) -> str:
    row = speaker.row
    each = f"each {noun(row.each)}" + (f" for {years_words(row.years)}" if row.years else "")
    if row.at:
        return f"for {each}, at {speaker.value(row.at.expression.text)}"
    return f"{length(row.after_us)} after {each}" if row.after_us else f"on {each}"


def years_words(years: frozenset[int]) -> str:
    firsts, lasts = (sorted(year for year in years if year + step not in years) for step in (-1, 1))

    def stretch(first: int, last: int) -> str:
        if first == YEARS[0]:
            return f"{last} or earlier"
        return f"{first} or later" if last == YEARS[-1] else str(first) if first == last else f"{first} to {last}"

    return ", ".join(map(stretch, firsts, lasts))


def once_words(row: Row) -> str:
    if row.once is None:
        return ""
    return f"at most once in {length(row.once.per_us)}" + (f" for each {key_words(row.once.by)}" if row.once.by else "")


def names_read(rules: RuleFile, rows: Collection[Row]) -> set[str]:
    """Among them are the windows and parameters in these rows' expressions."""
    found: set[str] = set()
    for row in rows:
        for formula in row.formulas:
            tree = Speaker(rules, row).tree(formula.expression.text)
            found.update(node.name for node in walk(tree) if isinstance(node, Name))
    return found.union(*(rules.formulas[name].windows for name in found & rules.formulas.keys()))


def parameters_of(file: LiveFile, rule: str) -> list[str]:
    """Those in its expressions, and those that give the length of its delays, its `once` and its windows."""
    names = names_read(file.rules, file.rows_of(rule))
    rows = [row.entries() for row in file.document["rules"].entries()[rule].items()]
    options = rows + [row["once"].entries() for row in rows if "once" in row]
    options += [file.document["windows"].entries()[name].entries() for name in names & file.rules.windows.keys()]
    names |= {each[name].text() for each in options for name in ("after", "per", "last", "lag") if name in each}
    return [name for name in file.rules.parameters if name in names]


def glossary(rules: RuleFile) -> dict[str, list[Term]]:
    """By the kind of term."""
    tables = rules.rule_set.rules if rules.rule_set else {}
    uses = {rule: names_read(rules, rows).union(*(row.each for row in rows)) for rule, rows in tables.items()}

    def users(name: str) -> list[str]:
        windows = {key for key, window in rules.windows.items() if name in window.of}
        return [rule for rule, used in uses.items() if used & {name, *windows}]

    def term(known: EventType) -> Term:
        fields = [
            (name, ("" if f.required or known.is_derived else "optional ") + f.kind) for name, f in known.fields.items()
        ]
        return Term(
            known.name, origin_words(known, tables.get(known.name, ())), known.description, fields, users(known.name)
        )

    types = sorted(rules.event_types.values(), key=lambda known: known.name)
    terms = {
        "Events from outside": [term(known) for known in types if not known.is_derived],
        "Derived events": [term(known) for known in types if known.is_derived],
        "Windows": [Term(name, window_words(w), w.description, [], users(name)) for name, w in rules.windows.items()],
    }
    return {kind: found for kind, found in terms.items() if found}


def origin_words(known: EventType, rows: Collection[Row]) -> str:
    if schedule := known.schedule:
        at = "" if schedule.every in ("minute", "hour") else f" at {schedule.at}, {schedule.zone} time"
        return f"Made by the clock every {schedule.every}{at}"
    triggers = list(dict.fromkeys(name for row in rows for name in row.each))
    parts = [f"Follows {a(noun(triggers))}"] if triggers else []
    if known.identity:
        parts.append(f"A later one with the same {listed(map(words, known.identity), 'and')} replaces it")
    if known.labels:
        parts.append(f"Says what {a(noun([known.labels]))} turned out to be")
    return ". ".join(parts)
