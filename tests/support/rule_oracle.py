"""A rule of every kind, each written again in DuckDB's SQL from the manual's words, and random events for them.

The SQL keeps no state and shares no code with the evaluator. It works out each time at which a trigger is looked at,
`now`, and how much of the log is there by then, `as_of`. A trigger fires at the first look that meets its condition.
"""

import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

HOUR = 3_600_000_000
DAY = 24 * HOUR

RULES = b"""
timezone: Europe/Berlin
parameters: {large: 70, pause: P1D}
events:
  Pay:
    fields: {card: string, amount: number, fee: optional number, payee: string, tags: list, tag: string,
             shop: {city: string}, due: date and time}
  Refund: {fields: {card: string, amount: number}}
  Report: {fields: {card: string, month: number, amount: number}, identity: [card, month]}
  Morning: {schedule: {every: day, at: "09:00"}}
windows:
  day:       {of: Pay, by: card, last: P1D}
  earlier:   {of: Pay, by: card, last: P2D, lag: P1D}
  three:     {of: Pay, by: card, last: 3}
  activity:  {of: [Pay, Refund], by: card, last: 1}
  today:     {of: Pay, by: card, this: day}
  this_week: {of: Pay, by: card, this: week}
  spending:  {of: Pay, by: card, last: P2D, bucket: PT6H, signals: [amount]}
  everyone:  {of: Pay, last: P1D}
  reports:   {of: Report, by: card, last: P3D}
  two:       {of: Report, by: card, last: 2}
  tally:     {of: Tally, by: card, last: 1}
  larges:    {of: Large, by: card, last: P2D}
  received:  {of: Pay, by: payee, for: card, last: P1D}
  tagged:    {of: Pay, by_each: tags, for: tag, last: PT12H}
  in_city:   {of: Pay, by: shop.city, last: PT12H}
rules:
  Large:     {each: Pay, when: event.amount >= large, emit: {source: event.id, card: event.card, value: event.amount}}
  Costly:    {each: Pay, when: not(event.fee <= 2), emit: {source: event.id, value: event.fee}}
  Busy:      {each: Pay, when: count(day) >= 3, emit: {source: event.id, value: sum(day.amount)}}
  Fees:      {each: Pay, when: sum(day.fee) > 3, emit: {source: event.id, value: sum(day.fee)}}
  Modest:    {each: Pay, when: mean(earlier.amount) < 45, emit: {source: event.id, value: count(earlier)}}
  TwoLarge:  {each: Pay, when: "count(day[amount >= large]) = 2", emit: {source: event.id, value: count(day)}}
  Chained:   {each: Large, when: count(larges) >= 2, emit: {source: event.source, value: sum(larges.value)}}
  Today:     {each: Pay, when: count(today) >= 2, emit: {source: event.id, value: sum(today.amount)}}
  ThisWeek:  {each: Pay, when: count(this_week) >= 4, emit: {source: event.id, value: count(this_week)}}
  Paid:      {each: Refund, when: count(received) >= 2, emit: {source: event.id, value: sum(received.amount)}}
  Tagged:    {each: Pay, when: count(tagged) >= 2, emit: {source: event.id, value: sum(tagged.amount)}}
  Crowded:   {each: Pay, when: count(in_city) >= 3, emit: {source: event.id, value: count(in_city)}}
  Overnight: {each: Morning, emit: {source: '"all"', value: count(everyone)}}
  Revised:   {each: Report, when: sum(reports.amount) > 80, emit: {source: event.id, value: sum(reports.amount)}}
  LastTwo:   {each: Report, emit: {source: event.id, value: sum(two.amount)}}
  Final:     {each: Report, after: pause, emit: {source: event.id, value: event.amount}}
  Due:       {each: Pay, at: event.due, when: count(day) >= 2, emit: {source: event.id, value: count(day)}}
  Rare:
    each: Pay
    when: count(day) >= 2
    once: {by: card, per: P1D}
    emit: {source: event.id, card: event.card, value: count(day)}
  Sequence:
    each: Refund
    when: some p in day satisfies p.amount > event.amount
    emit: {source: event.id, value: "count(day[amount > event.amount])"}
  Rising:
    each: Pay
    let: {a: three.amount}
    when: count(a) = 3 and (every i in 2..3 satisfies a[i] > a[i - 1])
    emit: {source: event.id, value: sum(three.amount)}
  Absent:
    each: [Pay, Refund]
    after: pause
    when: activity[-1].id = event.id
    emit: {source: event.id, value: event.amount}
  Spread:
    each: Pay
    let: {s: summary(spending.amount)}
    emit: {source: event.id, value: s.sum + 1000 * s.max + 1000000 * s.first + 1000000000 * count(spending)}
  Tally:
    each: Refund
    emit: {source: event.id, card: event.card, value: "if count(tally) = 0 then 1 else tally[-1].value + 1"}
  Size:
    - {each: Refund, when: event.amount > 60, emit: {source: event.id, value: 3}}
    - {each: Refund, when: event.amount > 30, emit: {source: event.id, value: 2}}
"""

COLUMNS = {
    "arrival": "INT", "type": "TEXT", "id": "TEXT", "time": "TIMESTAMPTZ", "card": "TEXT", "amount": "DECIMAL(18, 2)",
    "fee": "INT", "payee": "TEXT", "tags": "TEXT[]", "tag": "TEXT", "shop": "STRUCT(city TEXT)", "due": "TIMESTAMPTZ",
    "month": "INT",
}  # fmt: skip
LOG = f"""
SET threads = 1;
SET TimeZone = 'Europe/Berlin';
CREATE MACRO wall(us) AS make_timestamptz(us::BIGINT)::TIMESTAMP;
CREATE MACRO us_at(wall) AS epoch_us(wall::TIMESTAMP::TIMESTAMPTZ);
CREATE TABLE log AS
    SELECT row_number() OVER (ORDER BY arrival) AS pos, epoch_us(time) AS t, *,
        us_at(time_bucket(INTERVAL 6 HOUR, time::TIMESTAMP)) AS bucket
    FROM (FROM read_json('FILE', columns = {COLUMNS}) QUALIFY arrival = min(arrival) OVER (PARTITION BY type, id));
"""


def looks(triggers, now="t", again=True):
    """A timer fires just before the first event that is dated after it. Each late event brings another look."""
    return f"""
    first_looks AS (
        SELECT *, CASE WHEN now = t THEN pos ELSE (SELECT min(e.pos) - 1 FROM log e WHERE e.pos > x.pos AND e.t > now)
            END AS as_of
        FROM (SELECT *, {now} AS now FROM log WHERE {triggers}) x),
    looks AS (
        FROM first_looks WHERE as_of IS NOT NULL
        UNION ALL
        SELECT x.* REPLACE (e.pos AS as_of) FROM first_looks x JOIN log e ON e.pos > x.as_of AND e.t <= x.now
        WHERE {again})"""


def newer_version(of, time_us):
    return f"""EXISTS (FROM log v WHERE v.type = 'Report' AND (v.card, v.month) = ({of}.card, {of}.month)
        AND (v.t, v.pos) > ({of}.t, {of}.pos) AND v.t <= {time_us} AND v.pos <= x.as_of)"""


def rule(when, value, holds, triggers="type = 'Pay'", of="e.type = 'Pay' AND e.card = x.card", last=None, **options):
    """`x` is the trigger as it is looked at, and `e` an event in its window."""
    live, up_to = options.pop("live", "true"), options.pop("up_to", "e.t")
    counted = f"QUALIFY row_number() OVER (PARTITION BY x.pos, as_of ORDER BY e.t DESC, e.pos DESC) <= {last}"
    return f"""WITH {looks(triggers, **options)},
    seen AS (
        SELECT x, e FROM looks x JOIN log e ON {of} AND e.pos <= x.as_of AND {up_to} <= x.now
            AND (x.now > x.t OR e.t != x.now OR e.pos <= x.pos)
        WHERE ({holds}) AND {live} {counted if last else ""}),
    met AS (SELECT x, {value} AS value FROM seen GROUP BY x HAVING {when})
    SELECT x.id AS source, x.now AS t, value, x.card AS card, x.as_of AS as_of, x.pos AS pos FROM met
    QUALIFY x.as_of = min(x.as_of) OVER (PARTITION BY x.pos)"""


def once(firings, per_us, order):
    """The firings have `card` and `t`. Each is kept unless one kept before it is too near."""
    return f"""WITH numbered AS (SELECT *, row_number() OVER (ORDER BY {order}) AS n FROM ({firings})),
    kept AS (
        SELECT unnest(list_reduce(list([{{n: n, t: t}}] ORDER BY n), lambda kept, next:
            CASE WHEN len(list_filter(kept, lambda k: abs(k.t - next[1].t) < {per_us})) > 0 THEN kept
            ELSE kept || next END
        )).n AS n FROM numbered GROUP BY card)
    FROM numbered WHERE n IN (FROM kept)"""


def last(length_us, lag_us=0):
    return f"e.t > x.now - {lag_us + length_us} AND e.t <= x.now - {lag_us}"


def same(period):
    return f"date_trunc('{period}', wall(e.t)) = date_trunc('{period}', wall(x.now))"


def from_rows(condition, value):
    return f"SELECT id AS source, t, {value} AS value FROM log WHERE {condition}"


SUM, COUNT, REFUNDS = "sum(e.amount)", "count(*)", "type = 'Refund'"
AMOUNTS = "list(e.amount ORDER BY e.t, e.pos)"
REPORTS = {"triggers": "type = 'Report'", "of": "e.type = 'Report' AND e.card = x.card"}
SQL = {
    "Large": from_rows("type = 'Pay' AND amount >= 70", "amount"),
    "Costly": from_rows("fee > 2", "fee"),
    "Size": from_rows(f"{REFUNDS} AND amount > 30", "CASE WHEN amount > 60 THEN 3 ELSE 2 END"),
    "Busy": rule(f"{COUNT} >= 3", SUM, last(DAY)),
    "Fees": rule(f"count(e.fee) = {COUNT} AND sum(e.fee) > 3", "sum(e.fee)", last(DAY)),
    "Modest": rule(f"{SUM} < 45 * {COUNT}", COUNT, last(2 * DAY, DAY)),
    "TwoLarge": rule("count(*) FILTER (e.amount >= 70) = 2", COUNT, last(DAY)),
    "Chained": rule(f"{COUNT} >= 2", SUM, f"e.amount >= 70 AND {last(2 * DAY)}", "type = 'Pay' AND amount >= 70"),
    "Today": rule(f"{COUNT} >= 2", SUM, same("day")),
    "ThisWeek": rule(f"{COUNT} >= 4", COUNT, same("week")),
    "Paid": rule(f"{COUNT} >= 2", SUM, last(DAY), REFUNDS, "e.payee = x.card"),
    "Tagged": rule(f"{COUNT} >= 2", SUM, last(12 * HOUR), of="list_contains(e.tags, x.tag)"),
    "Crowded": rule(f"{COUNT} >= 3", COUNT, last(12 * HOUR), of="e.shop.city = x.shop.city"),
    "Due": rule(f"{COUNT} >= 2", COUNT, last(DAY), now="greatest(t, epoch_us(due))"),
    "Rare": once(rule(f"{COUNT} >= 2", COUNT, last(DAY)), DAY, "as_of, t, pos"),
    "Sequence": rule("true", COUNT, f"e.amount > x.amount AND {last(DAY)}", REFUNDS),
    "Rising": rule(f"{AMOUNTS}[1] < {AMOUNTS}[2] AND {AMOUNTS}[2] < {AMOUNTS}[3]", SUM, "true", last=3),
    "Absent": rule(
        "bool_and(e.pos = x.pos)",
        SUM,
        "true",
        "type != 'Report'",
        "e.type != 'Report' AND e.card = x.card",
        last=1,
        now=f"t + {DAY}",
    ),
    "Spread": rule(
        "true",
        f"{SUM} + 1000 * max(e.amount) + 1000000 * {AMOUNTS}[1] + 1000000000 * count(DISTINCT e.bucket)",
        f"e.bucket > x.now - {2 * DAY}",
        up_to="e.bucket",
        again=False,
    ),
    "Revised": rule(
        f"{SUM} > 80",
        SUM,
        f"{last(3 * DAY)} AND NOT {newer_version('e', 'x.now')}",
        live=f"(x.as_of = x.pos OR NOT {newer_version('x', 'v.t')})",
        **REPORTS,
    ),
    "LastTwo": rule("true", SUM, f"NOT {newer_version('e', 'x.now')}", last=2, again=False, **REPORTS),
    "Final": f"""WITH {looks("type = 'Report'", f"t + {DAY}", again=False)}
        SELECT id AS source, now AS t, amount AS value FROM looks x WHERE NOT {newer_version("x", "x.now")}""",
    "Tally": f"""SELECT id AS source, max(t) OVER so_far AS t, count(*) OVER so_far AS value FROM log WHERE {REFUNDS}
        WINDOW so_far AS (PARTITION BY card ORDER BY pos)""",
    "Overnight": f"""WITH mornings AS (
            SELECT us_at(day) AS now
            FROM generate_series(TIMESTAMP '2024-01-01 09:00', '2025-12-31', INTERVAL 1 DAY) s(day)
            WHERE now >= (SELECT t FROM log WHERE pos = 1) AND now < (SELECT max(t) FROM log))
        SELECT 'all' AS source, now AS t, (SELECT count(*) FROM log e WHERE type = 'Pay' AND {last(DAY)}
            AND pos < (SELECT min(pos) FROM log WHERE t > x.now)) AS value FROM mornings x""",
}


def expected(events):
    """By rule: the trigger's id, the time and the value of each firing, for events logged in this order."""
    with TemporaryDirectory() as folder, duckdb.connect() as database:
        file = write_json_lines(Path(folder, "log.jsonl"), (e | {"arrival": n} for n, e in enumerate(events)))
        database.execute(LOG.replace("FILE", str(file)))
        return {
            name: sorted(database.execute(f"SELECT source, t, value FROM ({sql})").fetchall())
            for name, sql in SQL.items()
        }


def firings(derived):
    """The evaluator's events, in the shape of `expected`."""
    found = {name: [] for name in SQL}
    for event in derived:
        if event.type != "Morning":
            found[event.type].append((event.fields["source"], event.time_us, event.fields["value"]))
    return {name: sorted(rows) for name, rows in found.items()}


def write_json_lines(path, events):
    path.write_text("".join(f"{json.dumps(event, default=float)}\n" for event in events))
    return path


def random_events(seed, count=250, late_share=0.12):
    """Across a change of the clocks, on a grid that makes ties and window edges common. Some come twice."""
    chance = random.Random(seed)
    clock = datetime(2024, *((3, 24) if seed % 2 else (10, 20)), tzinfo=UTC)
    events = []
    for number in range(count):
        clock += timedelta(hours=chance.choice([0, 0, 0, 1, 2, 3]) if number % 5 else -clock.hour % 6)
        time = clock + timedelta(microseconds=chance.choice([0] * 8 + [1, -1]))
        if chance.random() < late_share:
            time -= timedelta(hours=chance.choice([1, 6, 12, 24, 48, 72, 200]))
        kind = chance.choice(["Pay"] * 6 + ["Refund", "Refund", "Report", "Report"])
        amount = chance.choice([70, chance.randrange(100), Decimal(chance.randrange(10_000)) / 100])
        event = {"type": kind, "id": f"e{number}", "time": time.isoformat(), "card": card(chance), "amount": amount}
        if events and chance.random() < late_share:
            other = chance.choice(events[-5:])
            edge = timedelta(hours=chance.choice([12, 24, 24, 48]), microseconds=chance.choice([0, -1, -1]))
            event |= {"card": other["card"], "time": (datetime.fromisoformat(other["time"]) - edge).isoformat()}
        if kind == "Report":
            event["month"] = chance.randrange(3)
        if kind == "Pay":
            due = time + timedelta(hours=chance.choice([-6, 0, 6, 24]))
            event |= {"fee": chance.choice([None, 1, 2, 3, 4]), "payee": card(chance), "due": due.isoformat()}
            event |= {"tags": chance.choices("abc", k=2), "tag": chance.choice("abc")}
            event["shop"] = {"city": chance.choice(["Oslo", "Rome"])}
        events.append(event)
        if chance.random() < 0.05:
            again = chance.choice(events)
            events.append(chance.choice([again, again | {"amount": 1234}]))
    return events


def card(chance):
    return f"c{int(chance.expovariate(0.8))}"
