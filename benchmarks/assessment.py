"""The rate of tax_monitoring's yearly assessment in a backtest: `python -m benchmarks.assessment [PARTIES]`."""

import json
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.harness import (
    CASEWRIGHT,
    cpu_seconds_of,
)
from bpmn.dmn import read_decisions
from bpmn.feel import to_json
from orchestrator.examples import examples
from orchestrator.examples.tax_simulator import YEARS, yearly

EXAMPLE = examples()["tax_monitoring"]
START = datetime(2026, 3, 1, tzinfo=UTC)


def backtest(parties: int, folder: Path) -> tuple[float, int, Counter[bool]]:
    """Its CPU-seconds, the documents that went in, and the assessments by whether they have anomalies."""
    random, file, documents = Random(1), folder / "documents.jsonl", 0
    with file.open("w") as lines:
        for number in range(parties):
            for sent in yearly(random, f"party-{number}", random.choice(YEARS), START + timedelta(seconds=number)):
                print(to_json(sent), file=lines)
                documents += 1
    with (folder / "assessments.jsonl").open("w+b") as output:
        seconds = cpu_seconds_of([*CASEWRIGHT, "backtest", EXAMPLE, file], output)
        output.seek(0)
        return seconds, documents, Counter(bool(json.loads(line)["anomalies"]) for line in output)


def main(parties: int = 50_000) -> None:
    for file in sorted(EXAMPLE.glob("*.dmn")):
        decisions = read_decisions(file.name, file.read_bytes())
        tables = [decision.table for decision in decisions if decision.table]
        rules = sum(len(table.rules) for table in tables)
        print(f"{file.name}: {len(decisions)} decisions, of which {len(tables)} are tables, with {rules} rules in all")
    with TemporaryDirectory() as folder:
        start_s = backtest(1, Path(folder))[0]
        seconds, documents, assessments = backtest(parties, Path(folder))
    if assessments.total() != parties:
        sys.exit(f"{parties:,} returns gave {assessments.total():,} assessments")
    print(f"{documents:,} documents gave {parties:,} assessments, {assessments[True]:,} of them with anomalies")
    print(f"`casewright backtest`, from and to JSON Lines, without the {start_s:.1f} CPU-seconds of its start:")
    print(f"Assessments per CPU-second: {parties / (seconds - start_s):,.0f}")
    print(f"Documents per CPU-second: {documents / (seconds - start_s):,.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
