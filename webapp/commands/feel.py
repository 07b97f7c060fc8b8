"""`casewright feel`: try an expression."""

from datetime import UTC, datetime

import click

from bpmn.errors import Rejection
from bpmn.expressions import compile_condition
from bpmn.feel import NOW, Variables, from_json, to_json, type_name

with_variables = click.option(
    "--with", "variables", default="{}", metavar="JSON", help="The variables, as in '{\"amount\": 120}'."
)


def scope_from(json: str) -> Variables:
    variables = from_json(json)
    if type(variables) is not dict:
        raise Rejection(f'--with takes a JSON object such as {{"amount": 120}}, but found a {type_name(variables)}')
    return variables | {NOW: datetime.now(UTC)}


# Unknown options pass, so that an expression may start with a minus.
@click.command("feel", context_settings={"ignore_unknown_options": True})
@click.argument("expression")
@with_variables
def command(expression: str, variables: str) -> None:
    """Evaluate a FEEL or ${...} expression, and print the result as JSON."""
    scope = scope_from(variables)
    compiled = compile_condition(expression, scope)
    click.echo(to_json(compiled(scope)))
    for name in compiled.undefined(scope):
        click.echo(f"{name} is not defined, so it was read as null", err=True)
