"""The pages of case handlers and leads: queues, the case and the team."""
