"""What a rule file may call besides FEEL's own functions: `score`, `decide`, and the Python functions that it names."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import cache
from itertools import chain

from django.conf import settings

from bpmn.dmn import Decision, DmnFiles, Outcome
from bpmn.errors import Rejection
from bpmn.feel import ExpressionError, Function, Scope, Value, to_text
from orchestrator import catalog
from orchestrator.catalog.models import Kind, Version
from orchestrator.events import rules_of
from orchestrator.mojo import read_model
from orchestrator.mojo.model import Model
from orchestrator.rules.derivations import BUILT_IN, DECIDE, SCORE, RuleSet
from orchestrator.rules.functions import as_function
from orchestrator.rules.rows import count_arguments
from orchestrator.solutions.files import kind_of, stem_of
from workers.extensions import load_functions, unregistered

Listener = Callable[[Decision, Outcome], None]


def functions_for(version: Version, on_decided: Listener | None = None) -> Scope:
    """For a deployed file, which uses the models and decisions that are live."""

    def live_decision(key: str) -> Decision | None:
        found = catalog.current().newest(Kind.DECISION, key)
        return catalog.decision_of(found) if found else None

    def live_model(name: str) -> Model | None:
        found = catalog.current().newest(Kind.MODEL, name)
        return catalog.model_of(found) if found else None

    rules = rules_of(version).rule_set
    return functions_with(live_model, rules) | {DECIDE: deciding(live_decision, on_decided)} if rules else {}


def functions_in(files: Mapping[str, bytes], rules: RuleSet) -> Scope:
    """For a solution that need not be deployed."""
    models = {stem_of(file): file for file in files if kind_of(file) == Kind.MODEL}

    @cache
    def model_in_files(name: str) -> Model | None:
        file = models.get(name)
        return read_model(file, files[file], settings.LIMITS.model_bytes) if file else None

    dmn = DmnFiles(files)
    decisions = {
        each.key: each for file in files if kind_of(file) == Kind.DECISION for each in dmn.read(file).decisions()
    }
    return functions_with(model_in_files, rules) | {DECIDE: deciding(decisions.get)}


def deciding(decision_named: Callable[[str], Decision | None], on_decided: Listener | None = None) -> Function:
    def decide(arguments: Sequence[Value]) -> Value:
        key, inputs = to_text(arguments[0]), arguments[1]
        if (decision := decision_named(key)) is None:
            raise ExpressionError(f"there is no decision `{key}`; add a .dmn file whose decision has that id")
        if type(inputs) is not dict:
            raise ExpressionError('decide needs the inputs by name, as in decide("limit", {amount: 5})')
        try:
            outcome = decision.evaluate(inputs)
        except Rejection as rejection:
            raise ExpressionError(f"the decision {key} failed: {rejection}") from None
        if on_decided:
            on_decided(decision, outcome)
        return outcome.result

    return Function(("decision", "inputs"), decide)


def functions_with(model_named: Callable[[str], Model | None], rules: RuleSet) -> dict[str, Function]:
    def score(model: Value, features: Value) -> object:
        name = to_text(model)
        if (found := model_named(name)) is None:
            raise ExpressionError(f"there is no model `{name}`; add {name}.zip to the solution")
        if not isinstance(features, dict):
            raise ExpressionError('score needs the model\'s inputs by name, as in score("risk", {amount: 5})')
        # A null is a missing value, which a model can take. An absent name is a mistake, which it would hide.
        if absent := [feature for feature in found.inputs if feature not in features]:
            raise ExpressionError(f"score lacks these inputs of the model {name}: {', '.join(absent)}")
        try:
            return found.predict([features])[found.score_column or "predict"][0]
        except Rejection as rejection:
            raise ExpressionError(f"the model {name} cannot score this: {rejection}") from None

    # A scenario imports nobody's modules unless it needs them.
    known = (load_functions() if set(rules.functions).difference(BUILT_IN) else {}) | {SCORE: score}
    counts = count_arguments(chain(*rules.rules.values()), rules.functions)
    return {name: function_named(name, known.get(name), counts.get(name, 1)) for name in rules.functions}


def function_named(name: str, python: Callable[..., object] | None, count: int) -> Function:
    """It takes as many arguments as the file gives it, so that one which is missing or does not fit fails aloud."""

    def call(*arguments: object) -> object:
        if python is None:
            raise ExpressionError(unregistered("function", name))
        # They may be a window's own events.
        return python(*deepcopy(arguments))

    call.__name__ = name
    return Function(tuple(map(str, range(count))), as_function(call).call)
