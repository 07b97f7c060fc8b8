"""The real command, in a process of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager

from tests.support.programs import ROOT, free_port
from tests.support.servers import is_listening, running, wait_until


class Casewright:
    def __init__(self, home):
        self.home = home
        self.env = {**os.environ, "CASEWRIGHT_HOME": str(home), "DJANGO_SETTINGS_MODULE": "webapp.settings"}

    def command(self, *arguments):
        return [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]

    def __call__(self, *arguments, check=True, **options):
        """Returns the CompletedProcess, with text output. With `check`, it must succeed."""
        done = subprocess.run(self.command(*arguments), env=self.env, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert not (check and done.returncode), done.stderr
        return done

    def started(self, *arguments, **options):
        return running(self.command(*arguments), env=self.env, text=True, **options)

    @contextmanager
    def serving(self, command="serve", **options):
        """Yields the server's address and its process."""
        port = free_port()
        with self.started(command, "--port", port, **options) as process:
            wait_until(lambda: is_listening(port) or process.poll() is not None, "the server")
            assert process.poll() is None, "the server did not start"
            yield f"http://127.0.0.1:{port}", process
