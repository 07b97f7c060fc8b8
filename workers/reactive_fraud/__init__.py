"""The two services of the example `reactive_fraud`. They speak only through Kafka, and use no database."""
