"""A replay's side of a helper process."""

import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from django.db import connection

from orchestrator import clock
from orchestrator.database.switching import using
from workers.replay.player import Player
from workers.scenarios.theatre import Theatre, throw_away

# SQLite's name for a database in a file that it deletes as it opens it. Not even a kill leaves its data behind.
NAMELESS = Path("file:")


class Playhouse:
    def __init__(self) -> None:
        self.kept_open = ExitStack()

    def begin(self, theatre: Theatre, *arguments: Any) -> None:
        self.player = player = Player(*arguments)
        self.kept_open.enter_context(using(throw_away(NAMELESS)))
        self.kept_open.enter_context(clock.following(lambda: player.now))
        connection.ensure_connection()
        with closing(sqlite3.connect(theatre.empty)) as empty:
            empty.backup(connection.connection)
        player.deploy()

    def call(self, theatre: Theatre, method: str, *arguments: Any) -> Any:
        return self.begin(theatre, *arguments) if method == "begin" else getattr(self.player, method)(*arguments)
