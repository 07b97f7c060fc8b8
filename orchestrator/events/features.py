"""Features of logged events, each as of its own position."""

from collections import defaultdict
from collections.abc import Sequence
from threading import Lock

from django.conf import settings

from bpmn.errors import NotFound, Rejection
from bpmn.feel import Variables
from orchestrator import catalog
from orchestrator.catalog.models import Kind
from orchestrator.database import look_up
from orchestrator.events import stored
from orchestrator.events.cache import WindowCache
from orchestrator.events.declared import rules_of
from orchestrator.events.keys import index_keys
from orchestrator.rules import Event, FeatureSet
from orchestrator.rules.cache import Slot
from orchestrator.rules.document import unknown
from orchestrator.rules.series import Place, Series
from orchestrator.rules.streams import NO_EVENTS
from orchestrator.tables.records import chunks

# A batch's series are all in memory at once, whatever the cache's limit.
BATCH_MAX = 1000

# This process's one cache, under the stamp of the log that it follows.
_cache: dict[str, WindowCache] = {}
_cache_lock = Lock()


def compute_features(
    deployment: int, name: str | None, positions: Sequence[int], solution: str | None = None
) -> list[Variables | Rejection]:
    """Under the rule files that were live right after that deployment, of which those of `solution` come first.

    With no name, each event takes the only feature set for its type.
    """
    results: dict[int, Variables | Rejection] = {}
    for batch in chunks(sorted(set(positions)), BATCH_MAX):
        events = sorted(stored.at_positions(batch), key=lambda event: event.position)
        chosen = {kind: feature_set_for(deployment, solution, name, kind) for kind in {event.type for event in events}}
        work = []
        for event in events:
            if isinstance(feature_set := chosen[event.type], Rejection):
                results[event.position] = feature_set
            else:
                work.append((event, feature_set))
        results |= evaluate(work)
    return [results.get(position) or NotFound(f"there is no event at position {position}") for position in positions]


def feature_set_for(deployment: int, solution: str | None, name: str | None, event_type: str) -> FeatureSet | Rejection:
    versions = catalog.in_deployment(deployment, Kind.RULES)
    declared = [(found, version) for version in versions for found in rules_of(version).feature_sets.values()]
    fitting = [(found, version) for found, version in declared if found.of == event_type and name in (None, found.name)]
    fitting = [(found, version) for found, version in fitting if version.deployment.solution == solution] or fitting
    if len(fitting) > 1:
        names = ", ".join(f"{found.name} in {version.file}" for found, version in fitting)
        return Rejection(f"several feature sets fit {event_type} ({names}); name one, by a name that only it has")
    if not fitting:
        others = [found.name for found, _ in declared if found.of == event_type]
        if name is None:
            return NotFound(f"no feature set is declared for {event_type}; add one under `features` in a rule file")
        return NotFound(f"{event_type}: {unknown('feature set', name, others)}")
    index_keys(rules_of(fitting[0][1]))
    return fitting[0][0]


def evaluate(work: Sequence[tuple[Event, FeatureSet]]) -> dict[int, Variables | Rejection]:
    triggers: dict[Slot, list[Place]] = defaultdict(list)
    slots_by_event = [[(stream, event.key(stream.match)) for stream in features.streams] for event, features in work]
    for (event, _), slots in zip(work, slots_by_event, strict=True):
        for slot in slots:
            if slot[1] is not None:
                triggers[slot].append((event.time_us, event.position))
    with _cache_lock:
        series = series_for(triggers)
        return {
            event.position: features.evaluate(event, [series.get(slot, NO_EVENTS) for slot in slots])
            for (event, features), slots in zip(work, slots_by_event, strict=True)
        }


def series_for(triggers: dict[Slot, list[Place]]) -> dict[Slot, Series]:
    if not triggers:
        return {}
    [(stamp, last)] = look_up("SELECT stamp, position FROM orchestrator_log WHERE id = 1")
    # It is taken out while it changes, so that an error half-way leaves no half-filled series behind.
    cache = _cache.pop(stamp, None)
    _cache.clear()
    if cache is None or cache.position > last:
        cache = WindowCache()
    series = cache.series_for(triggers, settings.LIMITS.window_entries)
    _cache[stamp] = cache
    return series
