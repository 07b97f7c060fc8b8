"""What a rule file asks of this installation, and would not get."""

from collections.abc import Iterator

from bpmn.errors import Rejection
from orchestrator.rules import RuleFile
from orchestrator.rules.derivations import BUILT_IN
from orchestrator.rules.topics import Call, EventTopic, Post


def unmet_needs(rules: RuleFile) -> Iterator[tuple[str, str, str]]:
    """Each with its section and its entry."""
    # Not before they are needed, as every command imports this module.
    from workers.builtin.http import allowed
    from workers.extensions import load_functions, load_providers, load_readers, unregistered

    for name in rules.rule_set.functions if rules.rule_set else ():
        if name not in BUILT_IN and name not in load_functions():
            yield "functions", name, unregistered("function", name)
    for name, call in rules.routes_of(Call).items():
        if call.provider not in load_providers():
            yield "publish", name, unregistered("provider", call.provider)
    for topic, consumed in rules.consumed.items():
        if isinstance(consumed, EventTopic) and consumed.reader and consumed.reader not in load_readers():
            yield "consume", topic, unregistered("feed_reader", consumed.reader)
    for name, post in rules.routes_of(Post).items():
        try:
            allowed(post.url)
        except Rejection as rejection:
            yield "publish", name, f"{rejection}; until that is mended, nothing is posted"
