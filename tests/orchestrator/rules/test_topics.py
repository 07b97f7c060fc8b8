import pytest

from bpmn.errors import InvalidFiles
from orchestrator.rules import Publication, read_rules
from orchestrator.rules.topics import EventTopic, MessageTopic, Production

EVENTS = "events: {Pay: {fields: {card: string, lines: list}}}\n"


def read(text):
    return read_rules("a.rules.yaml", text.encode())


def test_a_topic_holds_events_one_message_or_several():
    rules = read(
        EVENTS + "consume:\n"
        "  pay.v1: {event: Pay}\n"
        "  paid: {message: Paid, correlate: order}\n"
        "  all: {by: action, messages: {go: Start}, ignore: [ping, pong], id: ref}\n"
    )

    assert rules.consumed == {
        "pay.v1": EventTopic(("Pay",)),
        "paid": MessageTopic({"": "Paid"}, by=None, correlate="order", id=None),
        "all": MessageTopic({"go": "Start", "ping": None, "pong": None}, by="action", correlate=None, id="ref"),
    }


def test_an_event_can_go_to_a_process_and_to_a_topic():
    rules = read(EVENTS + "publish: {Pay: {message: Paid, topic: out, key: card}}")

    assert (rules.publications, rules.productions) == ({"Pay": Publication("Paid")}, {"Pay": Production("out", "card")})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("consume: {a b: {event: Pay}}", "a Kafka topic's name has"),
        ("consume: {..: {event: Pay}}", "a Kafka topic's name has"),
        ("consume: {a: {}}", "one of `event`, `message` and `messages`"),
        ("consume: {a: {event: Pay, message: M}}", "one of `event`, `message` and `messages`"),
        ("consume: {a: {event: Pya}}", "did you mean `Pay`"),
        ("consume: {a: {event: Pay, correlate: card}}", "unknown key `correlate`"),
        ("consume: {a: {messages: {x: M}}}", "`by` is missing"),
        ("consume: {a: {by: b, messages: {}}}", "at least one value"),
        ("consume: {a: {by: b, messages: {x: M}, ignore: x}}", "`x` is under `messages` too"),
        ("publish: {Pay: {key: card}}", "`topic` is missing"),
        ("publish: {Pay: {topic: a/b}}", "a Kafka topic's name has"),
        ("publish: {Pay: {topic: a, key: lines}}", "holds one value"),
    ],
)
def test_a_mistake_is_refused_with_its_line(text, complaint):
    with pytest.raises(InvalidFiles, match=f"a.rules.yaml:2: .*{complaint}"):
        read(EVENTS + text)
