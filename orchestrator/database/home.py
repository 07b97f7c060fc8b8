"""The folder in which a stand-alone installation keeps its database and its secret key."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PRAGMAS = (
    "synchronous=FULL",
    "cache_size=-65536",
    "temp_store=MEMORY",
    # A busy page is then copied from the log to the database once for many commits.
    "wal_autocheckpoint=20000",
)


def embedded_database(file: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(file),
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in PRAGMAS),
        },
    }


@contextmanager
def setting_up(home: Path) -> Iterator[None]:
    """Make the folder, for its owner's eyes only, and keep other processes from setting it up at the same time."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (home / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def stored_secret_key(home: Path) -> str:
    file = home / "secret_key"
    with setting_up(home):
        file.touch(mode=0o600)
        if not file.read_text():
            file.write_text(secrets.token_urlsafe(50))
        return file.read_text()
