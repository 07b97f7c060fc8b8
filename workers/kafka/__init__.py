"""The bridge between Kafka and the database: one thread takes records in, and one sends them out."""
