"""How large one instance may grow. It lies outside `engine/`, so that the settings can read it without loading that."""

from dataclasses import dataclass

MB = 2**20


@dataclass(frozen=True)
class Limits:
    variables_bytes: int = 4 * MB
    steps: int = 100_000
    items: int = 100_000
    call_depth: int = 100
