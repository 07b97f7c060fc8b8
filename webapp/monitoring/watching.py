"""What each long-running process sets up, so that it can be watched."""

import logging
import sys
import threading

from django.conf import settings

from bpmn.errors import Rejection

logger = logging.getLogger(__name__)


def be_watched() -> None:
    """Send crashes and warnings through the log, and serve this process's own metrics if a port is set."""
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: logger.critical("the process crashed", exc_info=error)
    threading.excepthook = lambda crash: logger.critical("a thread crashed", exc_info=crash.exc_value)
    if settings.METRICS_PORT:
        serve_metrics(settings.METRICS_HOST, settings.METRICS_PORT)


def serve_metrics(host: str, port: int) -> None:
    from prometheus_client import start_http_server

    import workers.metrics  # noqa: F401

    try:
        start_http_server(port, host)
    except (OSError, OverflowError) as error:
        advice = "give each process on a machine its own CASEWRIGHT_METRICS_PORT"
        raise Rejection(f"cannot serve metrics on {host}:{port}: {error}; {advice}") from None
