import pytest

from bpmn.errors import InvalidFiles
from orchestrator.rules import Field, Publication, read_rules

GOOD = """\
timezone: Europe/Oslo
events:
  Pay: {fields: {card: string, amount: number, items: optional list}}
  Ping: {fields: {host: string}}
windows:
  day: {of: Pay, by: card, last: P1D}
features:
  spending:
    of: Pay
    values:
      total: {value: sum(day.amount), label: Spent in a day}
      share: event.amount / total
publish:
  Pay: {message: Paid, correlate: card}
"""


def read(text):
    return read_rules("a.rules.yaml", text.encode())


def findings(text):
    with pytest.raises(InvalidFiles) as refusal:
        read(text)
    return refusal.value.findings


def test_a_file_declares_events_features_and_messages():
    rules = read(GOOD)

    assert rules.event_types["Pay"].fields["items"] == Field("list", required=False)
    assert rules.event_types["Pay"].zone.key == "Europe/Oslo"
    assert rules.feature_sets["spending"].of == "Pay"
    assert rules.feature_sets["spending"].labels == {"total": "Spent in a day", "share": "share"}
    assert rules.publications == {"Pay": Publication("Paid", "card")}


def test_event_types_declared_alike_are_equal_whatever_uses_them():
    declared_only = GOOD.partition("windows:")[0]

    assert read(GOOD).event_types == read(declared_only).event_types
    assert read(GOOD).event_types != read(declared_only.replace("Europe/Oslo", "UTC")).event_types


@pytest.mark.parametrize(
    ("right", "wrong", "line", "says"),
    [
        ("Europe/Oslo", "Europe/Olso", 1, "did you mean `Europe/Oslo`"),
        ("Europe/Oslo", "../../etc/passwd", 1, "unknown time zone"),
        ("windows:", "window:", 5, "did you mean `windows`"),
        ("publish:", "rules:", 14, "unknown key `message`"),
        ("amount: number", "amount: numbr", 3, "did you mean `number`"),
        ("amount: number", "time: number", 3, "`time` already has a meaning"),
        ("amount: number", "card: number", 3, "`card` is already given on line 3"),
        ("{fields: {host: string}}", "{schedule: {every: days}}", 4, "did you mean `day`?"),
        ("{host: string}", "{host: string}, identity: [hots]", 4, "did you mean `host`"),
        ("{host: string}", "{host: optional string}, identity: host", 4, "required fields"),
        ("{host: string}", "{host: string}, labels: Pay", 4, "needs an identity"),
        ("{of: Pay,", "{of: Pays,", 6, "did you mean `Pay`"),
        ("{of: Pay,", "{of: [Pay, Ping],", 6, "Ping has no field `card`"),
        ("{of: Pay,", "{", 6, "`of` is missing"),
        ("  day: {", "  amount: {", 6, "`amount` already has a meaning"),
        ("by: card", "by: cart", 6, "did you mean `card`"),
        ("by: card", "by: items", 6, "holds one value"),
        ("by: card", "by: [card, amont]", 6, "did you mean `amount`?"),
        ("by: card", "by_each: card", 11, "add `for` there"),
        ("last: P1D", "last: P1D, bucket: PT7H", 6, "a bucket divides a day"),
        ("last: P1D", "last: P1M", 6, "give them in days"),
        ("last: P1D", "last: PT0S", 6, "must be a length"),
        ("last: P1D", "last: 0", 6, "counts from 1"),
        ("last: P1D", "last: P1D, lag: -P1D", 6, "`lag` must be a length"),
        ("last: P1D", "last: P1D, this: day", 6, "either `last`"),
        ("last: P1D", "this: hour", 6, "use one of day, month, week, year"),
        ("    of: Pay", "    of: Ping", 11, "by `card`, which Ping lacks"),
        ("day.amount", "days.amount", 11, "did you mean `day`"),
        ("day.amount", "day.amont", 11, "did you mean `amount`"),
        ("sum(", "summ(", 11, "did you mean sum()"),
        ("event.amount", "amount", 12, "did you mean `event.amount`"),
        ("event.amount", "count(day[amont > 1])", 12, "did you mean `amount`"),
        ("event.amount", "sum(for pay in day return pay.cost)", 12, "unknown field `cost`"),
        ("event.amount /", "event.amount / /", 12, "share: "),
        ("event.amount / total", "[1, 2]", 12, "put it in quotes"),
        pytest.param("/ total", "+ 1" * 1500, 12, "flatten it", id="long"),
        ("share:", "day:", 12, "`day` already has a meaning"),
        ("  Pay: {message", "  Pya: {message", 14, "unknown event `Pya`"),
        ("message: Paid", "message: Paid, url: paid", 14, "a URL begins with http"),
        ("message: Paid", 'message: "\\0"', 14, "printable"),
        ("correlate: card", "correlate: cards", 14, "did you mean `card`"),
        ("last: P1D}", "last: P1D", 7, "not valid YAML"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_what_to_do(right, wrong, line, says):
    [finding] = findings(GOOD.replace(right, wrong))

    assert (finding.file, finding.line) == ("a.rules.yaml", line)
    assert says in finding.message


def test_the_mistakes_of_one_section_are_reported_together():
    assert [finding.element for finding in findings(GOOD.replace("string", "text"))] == ["Pay", "Ping"]


def test_an_alias_can_share_a_declaration():
    types = read("events:\n  A: &same {fields: {no: string}}\n  B: *same").event_types

    assert types["A"].fields == types["B"].fields == {"no": Field("string")}


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"just text",
        b"\xff\x00\x01",
        b'events: "\\UFFFFFFFF"',
        b"%YAML 1.7\n---\nevents: {}",
        b"events: {}\n---\nevents: {}",
        b"events: !!python/object/apply:os.getcwd []",
        b"events: &loop {A: *loop}",
        b"events: " + b"[" * 5000,
        b"#" * 300_000,
        b"a0: &a0 x\n" + b"".join(b"a%d: &a%d [%s]\n" % (n + 1, n + 1, b"*a%d," % n * 10) for n in range(12)),
    ],
    ids=lambda content: repr(content[:20]),
)
def test_what_is_no_rule_file_is_refused(content):
    with pytest.raises(InvalidFiles, match=r"a\.rules\.yaml"):
        read_rules("a.rules.yaml", content)
