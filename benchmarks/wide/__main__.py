"""`python -m benchmarks.wide [PATTERN]`. With a pattern, only the requests that it matches are made. Needs Linux."""

import logging
import sys

from benchmarks.crowd import scratch_postgresql

TIMES = 10


def main(only: str) -> None:
    from benchmarks.wide import filling
    from benchmarks.wide.report import measure, report

    logging.disable(logging.WARNING)
    filling.fill_with_examples()
    filling.fill_with_claims()
    small = measure(only)
    filling.enlarge(TIMES)
    report(small, measure(only))


if __name__ == "__main__":
    with scratch_postgresql():
        main("".join(sys.argv[1:]))
    if not sys.argv[1:]:
        from benchmarks.wide.commands import report_commands

        report_commands()
