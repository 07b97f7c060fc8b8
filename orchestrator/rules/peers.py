"""Figures over all others: `mean(peers[party != event.party].revenue)`.

Walking the window for each member would cost the square of its size. This takes the running sum, less one's own.
"""

from collections.abc import Sequence
from decimal import Decimal

from bpmn.feel import Function, Value
from bpmn.feel.values import DECIMAL128
from orchestrator.rules.series import Series, Span, visible_total
from orchestrator.rules.sums import EXACT, RunningSum, plain


def held(series: Series, span: Span, field: str) -> Value:
    """A reading that only `OF_OTHERS` is given."""
    return series, span, field


def of_others(arguments: Sequence[Value]) -> Value:
    (series, span, field), aggregate, by, key = arguments
    own = series.indexes_with(by, key, span)
    count = series.count(span) - len(own)
    if aggregate == "count":
        return count
    if not count or (field in series.gaps and total_without(own, series.gaps[field], span)):
        return None
    total = total_without(own, series.sums[field], span)
    return plain(total if aggregate == "sum" else DECIMAL128.divide(total, count))


def total_without(indexes: Sequence[int], running: RunningSum, span: Span) -> Decimal:
    total = visible_total(running, span)
    for index in indexes:
        total = EXACT.subtract(total, running.between(index, index + 1))
    return total


OF_OTHERS = Function(("held", "aggregate", "by", "key"), of_others)
