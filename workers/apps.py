from collections.abc import Callable, Mapping
from typing import Any

from django.apps import AppConfig
from django.conf import settings


def registered_readers() -> Mapping[str, Callable[..., Any]]:
    """Not imported before one is needed, as every command starts here."""
    from workers.extensions import load_readers

    return load_readers()


class WorkersConfig(AppConfig):
    name = "workers"

    def ready(self) -> None:
        from orchestrator.measures import feeds
        from orchestrator.solutions import checks, sheets
        from workers.rule_needs import unmet_needs
        from workers.scenarios import require_passing

        checks.rule_inspectors.append(unmet_needs)
        feeds.registries.append(registered_readers)
        sheets.examiners.append(require_passing)
        # Whichever process makes a job tells the Celery workers.
        if settings.REDIS_URL:
            from orchestrator.processes import waking
            from workers import celery_app

            waking.listeners.append(celery_app.wake)
