"""Telling workers that there are jobs. It is only news: they also look by themselves."""

from collections.abc import Callable

listeners: list[Callable[[set[str]], None]] = []


def wake(topics: set[str]) -> None:
    for listener in listeners:
        listener(topics)
