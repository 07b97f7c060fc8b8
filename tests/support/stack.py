"""compose/compose.yaml without Docker: the same commands, environment and health checks, as processes on loopback."""

import os
import re
import secrets
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from threading import Event, Thread
from urllib.parse import urlsplit

from ruamel.yaml import YAML

from tests.support import servers
from tests.support.kafka import own_broker
from tests.support.programs import ROOT, free_port
from tests.support.servers import wait_until

COMPOSE = ROOT / "compose" / "compose.yaml"
SERVICES = YAML(typ="safe").load(COMPOSE)["services"]
PARTS = [name for name, service in SERVICES.items() if service["image"] == "casewright:local" and name != "migrate"]


class Part:
    """One container. Like Docker, it starts its process again whenever that ends."""

    def __init__(self, stack, service, name):
        self.name, self.log = name, stack.folder / f"{name}.log"
        self.port = free_port()
        local = stack.addresses | {"0.0.0.0": "127.0.0.1", "8000": str(self.port), "9100": str(free_port())}
        pattern = re.compile("|".join(map(re.escape, local)))

        def localised(text):
            return pattern.sub(lambda found: local[found[0]], text)

        self.command = [sys.executable, str(ROOT / "manage.py"), *map(localised, service["command"])]
        self.check = [sys.executable, *map(localised, service["healthcheck"].get("test", [])[2:])]
        self.env = {"PATH": os.environ["PATH"], "CASEWRIGHT_HOME": str(stack.folder / name)}
        self.env |= {key: localised(value) for key, value in service["environment"].items()} | stack.env
        self.env["CHAOS_PART"] = name
        self.process, self.starts = None, 0

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log, cwd=self.log.parent)
        self.starts += 1

    def is_healthy(self):
        return subprocess.run(self.check, capture_output=True).returncode == 0


class Stack:
    def __init__(self, folder, resources, env):
        self.folder, self.env, self.parts = folder, env, {}
        self.postgresql = resources.enter_context(servers.postgresql(durable=True))
        self.database_url = f"{self.postgresql.url}/postgres"
        self.broker = resources.enter_context(own_broker(behind_line=True))
        self.redis = resources.enter_context(ExitStack())
        self.redis_port = free_port()
        self.redis_url = self.start_redis()
        self.addresses = {
            "postgres:5432/casewright": f"127.0.0.1:{self.postgresql.port}/postgres",
            "redis:6379": urlsplit(self.redis_url).netloc,
            "kafka:9092": self.broker.address,
            **{
                f"${{{name}:?run ./make-env}}": secrets.token_hex()
                for name in ("POSTGRES_PASSWORD", "CASEWRIGHT_SECRET_KEY")
            },
        }

    def start_redis(self):
        return self.redis.enter_context(servers.redis_server(self.redis_port))

    def run(self, *arguments):
        """`docker compose run migrate ARGUMENTS`; with none, the service's own command."""
        part = Part(self, SERVICES["migrate"], "run")
        command = part.command[:2] + list(arguments) if arguments else part.command
        done = subprocess.run(command, env=part.env, capture_output=True, text=True, cwd=self.folder)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @property
    def address(self):
        return f"http://127.0.0.1:{self.parts['web'].port}"

    @contextmanager
    def up(self, **scale):
        """`scoring=2` adds a part named "scoring 2"."""
        for service in PARTS:
            for number in range(1, scale.get(service, 1) + 1):
                name = service if number == 1 else f"{service} {number}"
                self.parts[name] = Part(self, SERVICES[service], name)
                self.parts[name].start()
        stop = Event()
        (keeper := Thread(target=self.keep_running, args=[stop])).start()
        try:
            for part in self.parts.values():
                wait_until(part.is_healthy, f"{part.name} to be healthy (see {part.log})", timeout_s=180)
            yield
        finally:
            stop.set()
            keeper.join()
            self.down()

    def keep_running(self, stop):
        while not stop.wait(0.1):
            for part in self.parts.values():
                if part.process.poll() is not None:
                    part.start()

    def down(self):
        for part in self.parts.values():
            part.process.terminate()
        for part in self.parts.values():
            try:
                part.process.wait(30)
            except subprocess.TimeoutExpired:
                part.process.kill()


@contextmanager
def compose_stack(folder, **env):
    """The servers are running and the database is migrated; `up` starts Casewright."""
    with ExitStack() as resources:
        stack = Stack(folder, resources, env)
        stack.run()
        yield stack
