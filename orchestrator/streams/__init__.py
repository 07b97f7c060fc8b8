"""Kafka as the database sees it: what a record becomes, what is set aside, and when to take in no more.

Nothing here talks to a broker.
"""
