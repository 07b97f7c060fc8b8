"""Records on their way to Kafka: rows that commit with their cause, and are deleted once the broker has them."""

from orchestrator.outbox.queue import Record, Turn, append, end_turn, errors, take_turn, topics_to_send

__all__ = ["Record", "Turn", "append", "end_turn", "errors", "take_turn", "topics_to_send"]
