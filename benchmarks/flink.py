"""The workload of `rule_workload` in Flink SQL, untuned. Needs a JDK, and fetches Flink's jars from PyPI once."""

import csv
import os
import subprocess
import sys
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from benchmarks.harness import (
    cpu_seconds_of,
)
from workers.training.cluster import find_java

VERSION = "2.3.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "casewright", f"flink-{VERSION}")

# A query may have only one window, and a window includes its start.
SQL = """
CREATE TABLE payments (id STRING, t TIMESTAMP(3), card STRING, amount DECIMAL(12, 2), WATERMARK FOR t AS t)
    WITH ('connector' = 'filesystem', 'path' = '{payments}', 'format' = 'csv');
CREATE TABLE found (t TIMESTAMP(3), card STRING, total DECIMAL(38, 2), is_heavy BOOLEAN, is_pattern BOOLEAN)
    WITH ('connector' = 'filesystem', 'path' = '{matches}', 'format' = 'csv');
CREATE VIEW by_hour AS SELECT *, sum(CASE WHEN amount < 5 THEN 1 ELSE 0 END) OVER w AS small FROM payments
    WINDOW w AS (PARTITION BY card ORDER BY t RANGE INTERVAL '0 00:59:59.999' DAY TO SECOND PRECEDING);
CREATE VIEW by_day AS SELECT *, count(*) OVER w AS count_1, sum(amount) OVER w AS sum_1 FROM by_hour
    WINDOW w AS (PARTITION BY card ORDER BY t RANGE INTERVAL '0 23:59:59.999' DAY TO SECOND PRECEDING);
CREATE VIEW by_week AS SELECT *, count(*) OVER w AS count_7, sum(amount) OVER w AS sum_7 FROM by_day
    WINDOW w AS (PARTITION BY card ORDER BY t RANGE INTERVAL '6 23:59:59.999' DAY TO SECOND PRECEDING);
CREATE VIEW by_month AS SELECT *, count(*) OVER w AS count_30, sum(amount) OVER w AS sum_30 FROM by_week
    WINDOW w AS (PARTITION BY card ORDER BY t RANGE INTERVAL '29 23:59:59.999' DAY TO SECOND PRECEDING);
INSERT INTO found SELECT * FROM (
    SELECT t, card, sum_30,
        count_1 >= 8 OR sum_1 > 1200 OR count_7 >= 20 OR sum_7 > 2000 OR count_30 >= 55 OR sum_30 > 4200 AS is_heavy,
        amount > 200 AND small > 0 AS is_pattern
    FROM by_month
) WHERE is_heavy OR is_pattern"""


def run_flink(payments: Path) -> tuple[float, Counter[str]]:
    """The processor seconds of the whole JVM, and how many alerts it found for each rule."""
    with TemporaryDirectory() as name:
        rows, script, matches = Path(name, "payments.csv"), Path(name, "job.sql"), Path(name, "matches")
        rows.write_bytes(payments.read_bytes().partition(b"\n")[2])
        script.write_text(SQL.format(payments=rows, matches=matches))
        java = [find_java(), f"-Djava.io.tmpdir={name}", "--add-opens=java.base/java.util=ALL-UNNAMED"]
        seconds = cpu_seconds_of([*java, "-cp", f"{jars()}/*", Path(__file__).with_name("FlinkSql.java"), script])
        lines = [line for part in matches.glob("part-*") for line in part.read_text().splitlines()]
    return seconds, alerts_in(sorted(csv.reader(lines)))


def alerts_in(matches: list[list[str]]) -> Counter[str]:
    """SQL has nothing like `once`, so it is applied here, at no cost to Flink."""
    alerts: Counter[str] = Counter()
    quiet_until: dict[str, datetime] = {}
    for text, card, _, is_heavy, is_pattern in matches:
        time = datetime.fromisoformat(text)
        if is_heavy == "true" and time >= quiet_until.get(card, time):
            quiet_until[card] = time + timedelta(days=1)
            alerts["HeavyUse"] += 1
        alerts["SmallThenLarge"] += is_pattern == "true"
    return alerts


def jars() -> Path:
    if not (CACHE / "pyflink").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=CACHE) as folder:
            download = ["pip", "download", "-q", "--no-deps", "--only-binary=:all:", "--dest", folder]
            subprocess.run([sys.executable, "-m", *download, f"apache-flink-libraries=={VERSION}"], check=True)
            with ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith("pyflink/lib/")])
            Path(folder, "pyflink").rename(CACHE / "pyflink")
    return CACHE / "pyflink/lib"
