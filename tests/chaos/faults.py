"""Each fault returns when its cause is over. What follows is recovery."""

import time
from functools import partial

from redis import Redis

from tests.support.servers import wait_until

OUTAGE_S = 3


def kill(name, stack):
    stack.parts[name].process.kill()


def die(when, name, stack):
    order = stack.folder / f"die {when} a commit: {name}"
    order.touch()
    wait_until(lambda: not order.exists(), f"{name} to commit")


def freeze_scoring(stack):
    """Past its lease, so that the other scoring worker takes its jobs."""
    (stack.folder / "freeze: scoring").touch()
    wait_until((stack.folder / "frozen").exists, "the worker to freeze")


def crash_postgresql(stack):
    stack.postgresql.crash()
    time.sleep(OUTAGE_S)
    stack.postgresql.start()


def empty_redis(stack):
    with Redis.from_url(stack.redis_url) as redis:
        for _ in range(20):
            redis.flushall()
            time.sleep(0.05)


def stop_redis(stack):
    stack.redis.close()
    time.sleep(OUTAGE_S)
    stack.start_redis()


def cut_broker_off(stack):
    stack.broker.line.cut()
    time.sleep(OUTAGE_S)
    stack.broker.line.mend()


VICTIMS = ("web", "features", "scoring", "worker", "scheduler", "bridge")
FAULTS = {
    **{f"kill -9 {name}": partial(kill, name) for name in VICTIMS},
    **{f"{name} dies {when} a commit": partial(die, when, name) for name in VICTIMS for when in ("before", "after")},
    "scoring freezes": freeze_scoring,
    "PostgreSQL crashes": crash_postgresql,
    "Redis is emptied": empty_redis,
    "Redis stops": stop_redis,
    "the broker is cut off": cut_broker_off,
}
