"""The web server, with the scheduler, the workers and the monitor beside it where there is no Redis."""

import gc
import multiprocessing
import os
import signal
import socket
import threading
from copy import deepcopy
from functools import partial
from typing import Any

from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from bpmn.errors import Rejection
from webapp.commands import GC_THRESHOLD
from webapp.connections import share_connections
from webapp.monitoring.watching import be_watched

PORT = 8000
# A request that waits, for a verdict or a job, keeps its thread. They are started only as needed.
THREADS_MAX = 256
STOP_WITHIN_S = 10


def address(host: str, port: int) -> str:
    return settings.PUBLIC_URL or f"http://{host}:{port}"


def check_free(host: str, port: int, option: str = "--port") -> None:
    """Granian would share the port with another of its kind, and say nothing."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise Rejection(f"cannot listen on {host}:{port}: {error.strerror}; choose another with {option}") from None


def has_bridge() -> bool:
    return bool(settings.KAFKA_SERVERS) and not settings.REDIS_URL


def check_settings() -> None:
    """Here, a mistake ends the command with a message; in Granian's process it would be a crash."""
    from orchestrator.people.secret_key import check_secret_key

    check_secret_key()
    if settings.METRICS_PORT:
        check_free(settings.METRICS_HOST, settings.METRICS_PORT, "CASEWRIGHT_METRICS_PORT")
    if settings.OIDC_ISSUER:
        from webapp.oidc import provider

        provider.check_settings()


def serve(host: str, port: int, greeting: str, beside: str | None = None) -> None:
    """`beside` is the dotted name of a function to run in a thread. It can be imported only once Django is up."""
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    from workers.handlers import load_handlers

    check_settings()
    load_handlers()
    if has_bridge():
        from workers.kafka.clients import connection_options

        connection_options()
    connection.close()
    server = Granian(
        "casewright",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        websockets=False,
        blocking_threads=THREADS_MAX,
        log_level=LogLevels.error,
        log_dictconfig=deepcopy(settings.LOGGING),
        workers_kill_timeout=STOP_WITHIN_S,
    )
    server.serve(target_loader=partial(load_application, greeting, beside), wrap_loader=False)


def load_application(greeting: str, beside: str | None) -> Any:
    """Runs in the process that Granian starts to answer requests."""
    # Granian passes Ctrl-C on as SIGTERM. If both came at once, another thread could take them, and the main one
    # would sleep on until it is killed.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    from webapp.wsgi import application
    from workers import embedded, monitoring

    be_watched()
    if connection.vendor == "postgresql":
        share_connections()
    gc.set_threshold(GC_THRESHOLD)
    stop = threading.Event()
    threading.Thread(target=stop_with_server, args=[stop], name="stopper").start()
    threading.Thread(target=stop_when_orphaned, name="orphan", daemon=True).start()
    if not settings.REDIS_URL:
        embedded.start_threads(stop)
        monitoring.start_threads(stop)
    if has_bridge():
        from workers.kafka import bridge

        bridge.start_threads(stop)
    if beside:
        threading.Thread(target=import_string(beside), args=[stop], name="beside").start()
    print(greeting, flush=True)
    return application


def stop_with_server(stop: threading.Event) -> None:
    threading.main_thread().join()
    stop.set()


def stop_when_orphaned() -> None:
    """After `kill -9` of the command, this process would otherwise keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGKILL)
