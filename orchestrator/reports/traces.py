"""Loading what has been read of some instances, and storing it again."""

from functools import cache
from operator import itemgetter

from orchestrator import catalog
from orchestrator.database import delete_rows, insert_rows, look_up
from orchestrator.reports.models import Path, Stay, Term, Trace
from orchestrator.reports.reading import Progress
from orchestrator.reports.terms import declared_fields, digest, fields_in, form_of

INSTANCES = "SELECT coalesce(root_id, id), call, id, process, version_id FROM orchestrator_instance"
TRACES = """SELECT instance_id, version_id, started_ms, ended_ms, cycle_ms, last_step,
                   (SELECT elements FROM orchestrator_path WHERE id = path_id)
            FROM orchestrator_trace WHERE instance_id = ANY(%s)"""
UNENDED = "(SELECT ended_ms FROM orchestrator_trace WHERE instance_id = orchestrator_instance.id) IS NULL"
STAY = ("instance_id", "token", "version_id", "element", "since_ms")
MOVING = ("version_id", "path_id", "ended_ms", "cycle_ms", "last_step")
MOVED = f"ON CONFLICT (instance_id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in MOVING)}"


class Trees:
    def __init__(self, roots: list[int]) -> None:
        self.calls: dict[int, dict[int, Progress]] = {}
        """By root and call."""
        self._stays: set[tuple[int, int, int, str, int]] = set()
        self._load("id = ANY(%s)", roots)

    def load_called(self) -> None:
        self._load(f"root_id = ANY(%s) AND {UNENDED}", list(self.calls))

    def _load(self, where: str, ids: list[int]) -> None:
        found, known = {}, {}
        for root, call, id, process, version in sorted(look_up(f"{INSTANCES} WHERE {where}", ids), key=itemgetter(2)):
            self.calls.setdefault(root, {})[call] = found[id] = Progress(id, process, version, call != 0)
        for id, version, *traced, elements in look_up(TRACES, list(found)) if found else ():
            progress = known[id] = found[id]
            progress.started_ms, progress.ended_ms, progress.cycle_ms, progress.last_step = traced
            progress.version, progress.reached = version, dict.fromkeys(elements.split())
            progress.is_new, progress.has_begun = False, True
        sql = f"SELECT {', '.join(STAY)} FROM orchestrator_stay WHERE instance_id = ANY(%s)"
        for stay in look_up(sql, list(known)) if known else ():
            self._stays.add(stay)
            known[stay[0]].stays[stay[1]] = stay[2:]

    def write(self) -> None:
        read = [progress for calls in self.calls.values() for progress in calls.values() if progress.has_begun]
        write_traces(read)
        write_terms(read)
        stays = {(each.instance, token, *stay) for each in read for token, stay in each.stays.items()}
        delete_rows(Stay, STAY[:2], [stay[:2] for stay in self._stays - stays])
        insert_rows(Stay, STAY, sorted(stays - self._stays))


def write_traces(read: list[Progress]) -> None:
    paths = [progress.path for progress in read]
    insert_rows(Path, ("id", "process", "elements"), set(paths), "ON CONFLICT DO NOTHING")
    rows = [
        (p.instance, p.is_called, p.started_ms, p.version, path[0], p.ended_ms, p.cycle_ms, p.last_step)
        for p, path in zip(read, paths, strict=True)
    ]
    insert_rows(Trace, ("instance_id", "is_called", "started_ms", *MOVING), rows, MOVED)


def write_terms(read: list[Progress]) -> None:
    deployed = catalog.current()
    fields_of = cache(lambda version: declared_fields(catalog.process_of(deployed.version(version))))
    outdated, terms = [], []
    for progress in read:
        changed = progress.changed
        if changed and (fields := fields_of(progress.version)):
            changed |= dict(fields_in(changed, fields))
        if not progress.is_new:
            outdated += [(progress.instance, digest(name)) for name in changed]
        terms += [(progress.instance, digest(name), *form) for name in changed if (form := form_of(changed[name]))]
    delete_rows(Term, ("instance_id", "name"), outdated)
    insert_rows(Term, ("instance_id", "name", "kind", "rank", "text"), terms)
