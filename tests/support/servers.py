"""Real servers, started on loopback for the tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import free_port, require_program


def wait_until(condition, what, timeout_s=60):
    """For another process, whose clock a test cannot move."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                raise


class PostgreSQL:
    def __init__(self, folder, durable):
        initdb = require_program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))
        self.programs, self.folder, self.port = Path(initdb).resolve().parent, folder, free_port()
        self.url = f"postgresql://casewright@127.0.0.1:{self.port}"
        self.options = f"-h 127.0.0.1 -p {self.port} -k ''" + ("" if durable else " -F -c deadlock_timeout=100ms")
        # PostgreSQL will not run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        self.run("initdb", "--auth=trust", "--username=casewright", "--encoding=UTF8", "--locale=C", "--no-sync")

    @property
    def pid(self):
        return int(Path(self.folder, "postmaster.pid").read_text().split()[0])

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self.run("pg_ctl", "start", "--wait", "--log", f"{self.folder}/log", "-o", self.options)

    def crash(self):
        self.run("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def postgresql(durable=False):
    with tempfile.TemporaryDirectory() as folder:
        server = PostgreSQL(folder, durable)
        server.start()
        try:
            yield server
        finally:
            server.crash()


@contextmanager
def postgresql_server():
    """Yields its URL, without a database name."""
    with postgresql() as server:
        yield server.url


@contextmanager
def redis_server(port=None):
    port = port or free_port()
    command = [require_program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with running(command, stdout=subprocess.DEVNULL):
        wait_until(lambda: is_listening(port), "Redis")
        yield f"redis://127.0.0.1:{port}/0"
