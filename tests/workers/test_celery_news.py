from contextlib import ExitStack, suppress

import pytest
from redis import Redis, RedisError

from orchestrator.processes import StartProcess, apply, waking
from orchestrator.processes.models import Job
from tests.support.diagrams import process
from tests.support.instances import deploy
from tests.support.servers import redis_server
from workers import celery_app
from workers.celery_app import News, Shift, queue_of, watch_of
from workers.handlers import Handler
from workers.rig import running_rig


@pytest.fixture
def told(sqlite, monkeypatch):
    """The topics that a worker tells Celery of. Three of them have handlers."""
    topics = []
    monkeypatch.setattr(celery_app.news, "tell", topics.extend)
    monkeypatch.setattr(celery_app, "shift", Shift())
    monkeypatch.setattr(celery_app, "STRAIGHT_ON_S", 3600)
    monkeypatch.setattr(celery_app, "registry", {name: Handler(name, lambda job: None, None) for name in "abc"})
    with running_rig() as rig:
        deploy(rig, process("p").service_task("a").service_task("b").service_task("c").end("done"))
        monkeypatch.setattr(waking, "listeners", [celery_app.wake])
        yield topics


def waiting():
    return sorted(Job.objects.values_list("topic", flat=True))


def test_a_worker_goes_straight_on_to_the_topics_that_it_serves_and_tells_of_the_others(told):
    apply([StartProcess("p")])

    celery_app.shift.work("a", ["a", "b"])

    assert (waiting(), told) == (["c"], ["a", "c"])


def test_a_backlog_goes_back_into_the_queue(told):
    apply([StartProcess("p")] * 2)
    told.clear()

    celery_app.shift.work("a", ["a", "b"])

    assert (waiting(), sorted(told)) == (["a", "b"], ["a", "b"])


@pytest.fixture
def trickle(told, redis_url, monkeypatch):
    """Each batch of `a` is followed by one more start, until there have been five. Notes whether `a` was watched."""
    redis, watched = Redis.from_url(redis_url), []

    def handle(jobs):
        watched.append(bool(redis.exists(watch_of("a"))))
        if len(watched) < 5:
            apply([StartProcess("p")])
            celery_app.shift.made.clear()
        return [None] * len(jobs)

    monkeypatch.setattr(celery_app, "redis", lambda: redis)
    monkeypatch.setattr(celery_app, "WATCH_MS", 60_000)
    celery_app.registry["a"] = Handler("a", handle, 100)
    apply([StartProcess("p")])
    told.clear()
    return watched


def test_a_worker_watches_a_trickle_of_jobs_and_follows_each_without_a_message(told, trickle):
    celery_app.shift.work("a", "abc", may_linger=lambda: True)

    assert (waiting(), told, trickle) == ([], [], [False, True, True, True, True])
    assert not celery_app.redis().exists(watch_of("a"))


def test_a_worker_that_must_stop_tells_of_the_trickle_that_it_leaves(told, trickle):
    celery_app.shift.work("a", "abc", may_linger=lambda: len(trickle) < 2)

    assert (waiting(), told, celery_app.redis().exists(watch_of("a"))) == (["a"], ["a"], 0)


def test_a_topic_has_one_watcher_and_gets_no_message_meanwhile(trickle, monkeypatch):
    news, sent = News(), []
    monkeypatch.setattr(celery_app.app, "send_task", lambda *_, queue: sent.append(queue))
    assert news.watch("a", again=False)

    celery_app.shift.work("a", "abc", may_linger=lambda: True)
    news.tell({"a", "b"})

    assert (len(trickle), sent) == (1, [queue_of("b")])


def test_a_topic_whose_message_has_lain_long_is_told_again_soon_after_it_is_taken(redis_url, monkeypatch):
    redis, news, queue = Redis.from_url(redis_url), News(), queue_of("a")
    monkeypatch.setattr(celery_app, "redis", lambda: redis)
    monkeypatch.setattr(celery_app.app, "send_task", lambda *_, queue: redis.lpush(queue, "message"))
    for now in (0, 1, 10):
        news._tell("a", now)
    assert redis.rpop(queue, 5) == [b"message"]

    news._tell("a", 10 + celery_app.UNSERVED_LOOK_S)

    assert redis.llen(queue) == 1


def test_a_worker_can_take_more_when_redis_stops_between_a_message_and_its_acknowledgement():
    with ExitStack() as redis:
        channel = celery_app.app.connection_for_read(redis.enter_context(redis_server())).channel()
        channel.basic_qos(prefetch_count=1)
        channel.basic_publish(channel.prepare_message("news"), exchange="", routing_key="q")
        message = channel.basic_get("q", no_ack=False)
        assert not channel.qos.can_consume()

    with suppress(RedisError):
        message.ack()

    assert channel.qos.can_consume()
