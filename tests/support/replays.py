"""Replays whose player runs in a thread. A helper process costs seconds to start, and only a few tests need one."""

from multiprocessing import Pipe
from threading import Thread
from types import SimpleNamespace

import pytest
from django.db import connection, connections

from orchestrator import solutions
from workers.replay import running
from workers.replay.serving import Playhouse
from workers.scenarios.serving import outcome_of


@pytest.fixture
def players_in_threads(monkeypatch, casewright_template, database):
    class Helper:
        def __init__(self):
            self.pipe, its_end = Pipe()
            self.thread = Thread(target=self.serve, args=[its_end])
            self.thread.start()

        def serve(self, pipe):
            house = Playhouse()
            with house.kept_open:
                while request := pipe.recv():
                    pipe.send(outcome_of(house.call, SimpleNamespace(empty=casewright_template), *request[2]))

        def stop(self):
            self.pipe.send(None)
            self.thread.join()
            connections.settings["default"] = real

    real = connection.settings_dict
    monkeypatch.setattr(running, "take_helper", Helper)


def edited(solution, *replacements):
    """A shipped example's name, or files, with some text replaced."""
    files = dict(solutions.find_solution(solution).files if isinstance(solution, str) else solution)
    for old, new in replacements:
        names = [name for name, content in files.items() if old.encode() in content]
        assert names, old
        files |= {name: files[name].replace(old.encode(), new.encode()) for name in names}
    return files


def replayed(solution, *replacements, start=None, end=None, replays_live=False):
    draft = solutions.Solution("my_draft", edited(solution, *replacements))
    return running.replay(running.plan(draft, start, end, replays_live))


def changes_in(report):
    return {(change.live, change.draft): change.count for change in report.changes}


def differing(report):
    lines = [*report.ends, *report.workload.tasks, *report.derived]
    return {line.name: (line.live, line.draft) for line in lines if line.difference}
