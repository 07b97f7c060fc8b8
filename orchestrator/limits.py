"""The sizes past which input is refused. `CASEWRIGHT_LIMIT_<NAME>` changes one."""

from dataclasses import dataclass

from bpmn import limits
from bpmn.errors import TooLarge

MB = limits.MB


@dataclass(frozen=True)
class Limits(limits.Limits):
    upload_bytes: int = 20 * MB
    model_bytes: int = 200 * MB
    event_bytes: int = 1 * MB
    attachment_bytes: int = 50 * MB
    request_items: int = 10_000
    backlog: int = 100_000
    tags: int = 8
    window_entries: int = 1_500_000
    rerun_entries: int = 5_000_000
    future_seconds: int = 24 * 3600
    scenario_seconds: int = 60
    drift_percent: int = 25

    def check(self, limit: str, found: int, what: str) -> None:
        allowed = getattr(self, limit)
        if found > allowed:
            raise TooLarge(f"{what} is past the limit of {allowed:,} (CASEWRIGHT_LIMIT_{limit.upper()})")
