"""What a rule file may call besides FEEL's own functions: `score`, and the Python functions that it names."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cache
from itertools import chain

from django.conf import settings

from bpmn.errors import Rejection
from bpmn.feel import ExpressionError, Function, Scope, Value, to_text
from orchestrator import catalog
from orchestrator.catalog.models import Kind, Version
from orchestrator.events import rules_of
from orchestrator.mojo import read_model
from orchestrator.mojo.model import Model
from orchestrator.rules.derivations import RuleSet
from orchestrator.rules.functions import as_function
from orchestrator.rules.rows import SCORE, count_arguments
from orchestrator.solutions.files import kind_of, stem_of
from workers.extensions import load_functions, unregistered


def functions_for(version: Version) -> Scope:
    """For a deployed file, which scores with the models that are live."""

    def live_model(name: str) -> Model | None:
        found = catalog.current().newest(Kind.MODEL, name)
        return catalog.model_of(found) if found else None

    rules = rules_of(version).rule_set
    return functions_with(live_model, rules) if rules else {}


def functions_in(files: Mapping[str, bytes], rules: RuleSet) -> Scope:
    """For a solution that need not be deployed."""
    models = {stem_of(file): file for file in files if kind_of(file) == Kind.MODEL}

    @cache
    def model_in_files(name: str) -> Model | None:
        file = models.get(name)
        return read_model(file, files[file], settings.LIMITS.model_bytes) if file else None

    return functions_with(model_in_files, rules)


def functions_with(model_named: Callable[[str], Model | None], rules: RuleSet) -> Scope:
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
    known = (load_functions() if set(rules.functions) - {SCORE} else {}) | {SCORE: score}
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
