"""The pages of case handlers: queues and the case."""
