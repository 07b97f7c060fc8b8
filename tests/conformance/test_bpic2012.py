"""A real loan process, replayed on a virtual clock. The reports must say what the file says."""

import csv
import gzip
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter

import numpy as np

from orchestrator.database import transactional
from orchestrator.processes import SendMessage, StartProcess, apply, listing
from orchestrator.reports import cycles, figures
from orchestrator.reports.conditions import parse_condition
from orchestrator.reports.event_log import event_log
from orchestrator.reports.finding import Search
from orchestrator.reports.following import catch_up
from orchestrator.reports.periods import Period
from tests.support.diagrams import Path, message, on, path
from tests.support.instances import deploy
from tests.support.programs import shared
from workers.rig import running_rig

IN_ORDER = ("A_PARTLYSUBMITTED", "A_PREACCEPTED", "A_ACCEPTED", "A_FINALIZED")
IN_ANY_ORDER = ("A_APPROVED", "A_REGISTERED", "A_ACTIVATED")
WAYS_OUT = ("A_DECLINED", "A_CANCELLED")


def loan():
    handling = path().start("begun")
    for activity in IN_ORDER:
        handling.catch(activity, message(activity))
    handling.parallel("fork")
    for activity in IN_ANY_ORDER:
        handling.at("fork").catch(activity, message(activity)).to("join")
    handling.at(None).parallel("join").end("handled")
    ways_out = [on(message(activity), activity).end(f"after_{activity}") for activity in WAYS_OUT]
    return Path("loan").start("A_SUBMITTED").subprocess("handling", handling, boundaries=ways_out).end("granted")


def read_cases():
    """Each case's activities with their times, and its amount."""
    cases, amounts = defaultdict(dict), {}
    with gzip.open(shared("data/bpic2012.csv.gz"), "rt") as file:
        for row in csv.DictReader(file):
            if row["activity"].startswith("A_"):
                cases[row["case"]][row["activity"]] = datetime.fromisoformat(row["timestamp"])
                amounts[row["case"]] = int(row["amount_req"])
    return cases, amounts


@transactional
def replay(rig, events, amounts):
    for rig.now, at_once in groupby(events, itemgetter(0)):
        commands = [
            StartProcess("loan", {"amount": amounts[case]}, case) if name == "A_SUBMITTED" else SendMessage(name, case)
            for _, case, name in at_once
        ]
        assert all(placed.instance for placed in apply(commands))


def test_our_counts_and_times_equal_those_of_the_file(sqlite):
    cases, amounts = read_cases()
    events = sorted(((at, case, name) for case in cases for name, at in cases[case].items()), key=itemgetter(0))
    with running_rig() as rig:
        deploy(rig, loan())
        for start in range(0, len(events), 2000):
            replay(rig, events[start : start + 2000], amounts)
            catch_up()
        versions = figures.versions_of("loan")
        volumes = figures.volumes(versions)

    counts = Counter(name for _, _, name in events)
    heat = figures.heat(versions)
    assert len(cases) == sum(each.started for each in volumes) == 13_087
    assert {name: heat.completed[name].count for name in counts} == counts

    for before, name in zip(("A_SUBMITTED", *IN_ORDER), IN_ORDER, strict=False):
        waits = [case[name] - case[before] for case in cases.values() if name in case]
        assert timedelta(milliseconds=heat.completed[name].total_ms) == sum(waits, timedelta())
        assert heat.completed[name].longest == max(waits)

    ended = {id: case for id, case in cases.items() if case.keys() & WAYS_OUT or case.keys() >= {*IN_ANY_ORDER}}
    assert figures.live_counts(versions)["handling"] == len(cases) - len(ended)

    january = Period(datetime.fromisoformat("2012-01-01T00:00+01:00"), datetime.fromisoformat("2012-02-01T00:00+01:00"))
    in_january = {id: case for id, case in ended.items() if january.since <= max(case.values()) < january.until}
    for period, expected in ((Period(), ended), (january, in_january)):
        lasted = {id: max(case.values()) - case["A_SUBMITTED"] for id, case in expected.items()}
        times = cycles.cycle_times(versions, period)
        assert (times.total.count, times.total.longest) == (len(lasted), max(lasted.values()))
        assert timedelta(milliseconds=times.total.total_ms) == sum(lasted.values(), timedelta())
        lasted_ms = [time // timedelta(milliseconds=1) for time in lasted.values()]
        assert times.percentiles == {
            percent: timedelta(milliseconds=int(np.percentile(lasted_ms, percent, method="inverted_cdf")))
            for percent in cycles.PERCENTS
        }
        slowest = [slow.instance.business_key for slow in cycles.slowest(versions, period)]
        assert slowest == sorted(lasted, key=lasted.get, reverse=True)[:10]

    # The last three are waited for together, so their orders are one path.
    variants = Counter(frozenset(case) for case in ended.values())
    assert [way.total.count for way in cycles.commonest_paths(versions, count=99)] == sorted(variants.values())[::-1]

    large_and_declined = Search("loan", passed="A_DECLINED", conditions=(parse_condition("amount >= 25000"),))
    assert listing.count(large_and_declined) == sum("A_DECLINED" in cases[id] and amounts[id] >= 25_000 for id in cases)

    exported = {
        (datetime.fromisoformat(ended_at), key, element)
        for _, _, transition, _, ended_at, _, element, key, *_ in event_log("loan")
        if transition == "complete" and element.startswith("A_")
    }
    assert exported == set(events)
