"""The native JSON API, for what Camunda's lacks: events, batches, ids that make a resend safe, and waiting."""
