"""Throw-away installations: each case gets a fresh copy of one in which the solution is deployed."""

import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from django.apps import apps
from django.db import connection

from orchestrator import clock, solutions
from orchestrator.database.home import embedded_database
from orchestrator.database.switching import using
from orchestrator.events.models import Log
from orchestrator.solutions.files import is_sheet
from workers.rig import START
from workers.scenarios.actions import moment_in
from workers.scenarios.helpers import out_of_time
from workers.scenarios.script import Script
from workers.scenarios.sheet import Step
from workers.scenarios.stage import OutOfTime, Stage

TEMPLATES_MAX = 8


def throw_away(file: Path) -> dict[str, Any]:
    database = embedded_database(file)
    database["OPTIONS"]["init_command"] += ";PRAGMA synchronous=OFF;PRAGMA journal_mode=MEMORY"
    return database


class Draft:
    """A solution's files without its sheets."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = {name: content for name, content in files.items() if not is_sheet(name)}
        self.fingerprint = frozenset((name, sha256(content).digest()) for name, content in self.files.items())


class Theatre:
    def __init__(self, folder: Path) -> None:
        self.files = (folder / f"{number}.sqlite3" for number in count())
        self.templates: dict[object, tuple[Path, Script]] = {}
        self.empty = next(self.files)
        # Straight from the models: to migrate would take five times as long, and each helper does it.
        with using(throw_away(self.empty)), connection.schema_editor() as editor:
            for model in apps.get_models():
                editor.create_model(model)
        self.allow(0)

    def allow(self, seconds: int) -> None:
        self.seconds, self.deadline = seconds, time.monotonic() + seconds

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def check_time(self) -> None:
        if self.is_out_of_time:
            raise OutOfTime(out_of_time(self.seconds))

    @contextmanager
    def stage_for(self, draft: Draft, steps: list[Step]) -> Iterator[Stage]:
        start = moment_in(steps[0].cell) if steps and steps[0].label == "Time" else START
        template, script = self.template(draft, start)
        stage = Stage(script, start, self.check_time)
        file = Path(shutil.copy(template, next(self.files)))
        try:
            with using(throw_away(file)), clock.following(lambda: stage.now):
                # From here on it is another log than the template's other copies, and must not share their cache.
                Log.objects.update(stamp=secrets.token_hex())
                yield stage
        finally:
            file.unlink()

    def template(self, draft: Draft, start: datetime = START) -> tuple[Path, Script]:
        """The time matters, as timer start events count from the deployment."""
        key = draft.fingerprint, start
        self.templates[key] = self.templates.pop(key) if key in self.templates else self.deployed(draft, start)
        if len(self.templates) > TEMPLATES_MAX:
            self.templates.pop(next(iter(self.templates)))[0].unlink()
        return self.templates[key]

    def deployed(self, draft: Draft, start: datetime) -> tuple[Path, Script]:
        file = Path(shutil.copy(self.empty, next(self.files)))
        try:
            with using(throw_away(file)), clock.following(lambda: start):
                solutions.deploy(solutions.Solution("draft", draft.files))
                return file, Script()
        except BaseException:
            file.unlink()
            raise
