"""The native JSON API, for what Camunda's lacks: events, rules, batches, ids that make a resend safe, waiting."""
