"""How shares and measures are written on the Scoring pages."""

from django import template

from webapp.pages.formats import NOTHING

register = template.Library()

METRICS = {"auc": "AUC", "pr_auc": "area under the precision-recall curve", "logloss": "log loss", "rmse": "RMSE"}
CHANGES = {
    "RegisterModel": "added version {version}",
    "ShadowModel": "put version {version} in shadow",
    "ShareModel": "gave version {version} a share of {percent:g}%",
    "StopTrial": "ended the trial of version {version}",
    "PromoteModel": "promoted version {version}",
    "RollBackModel": "rolled back to version {version}",
}


@register.filter
def percent(share: object) -> str:
    """What is not quite none or all never reads as if it were."""
    if not isinstance(share, int | float):
        return NOTHING
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{100 * share:.1f}".removesuffix(".0") + "%"


@register.filter
def measured(number: object) -> str:
    if isinstance(number, float):
        return f"{number:,.3f}"
    return NOTHING if number is None or number == "" else str(number)


@register.filter
def metric(name: str) -> str:
    for prefix, words in (("live_", "{} of the version that was live"), ("training_", "{}, on its training data")):
        if name.startswith(prefix):
            return words.format(metric(name.removeprefix(prefix)))
    return METRICS.get(name, name.replace("_", " "))


@register.simple_tag
def change(action: str, details: dict[str, object]) -> str:
    return CHANGES.get(action, action).format_map(details)
