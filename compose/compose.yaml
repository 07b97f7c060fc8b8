# Run ./make-env once, then `docker compose up --build`. Any part of Casewright may be scaled: `--scale scoring=3`.
name: casewright

x-casewright: &casewright
  image: casewright:local
  pull_policy: never
  # Any other setting goes into this file too.
  env_file: .env
  environment:
    DATABASE_URL: postgresql://casewright:${POSTGRES_PASSWORD:?run ./make-env}@postgres:5432/casewright
    REDIS_URL: redis://redis:6379/0
    KAFKA_BOOTSTRAP_SERVERS: kafka:9092
    CASEWRIGHT_SECRET_KEY: ${CASEWRIGHT_SECRET_KEY:?run ./make-env}
    CASEWRIGHT_LOG_FORMAT: json
    CASEWRIGHT_METRICS_PORT: "9100"
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
    kafka: {condition: service_healthy}
  healthcheck: &healthcheck
    test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:9100/metrics')"]
    interval: 10s
    timeout: 5s
    retries: 6
    start_period: 30s

services:
  migrate:
    <<: *casewright
    build: {context: .., dockerfile: compose/Dockerfile}
    pull_policy: build
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck: {disable: true}

  web:
    <<: *casewright
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    # For a proxy on this machine, which adds TLS.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"]

  scheduler:
    <<: *casewright
    command: [scheduler]

  # One holds each rule file, and any others stand by.
  monitor:
    <<: *casewright
    command: [monitor]

  bridge:
    <<: *casewright
    command: [kafka]

  features:
    <<: *casewright
    command: [worker, --topics, casewright.features]

  scoring:
    <<: *casewright
    command: [worker, --topics, casewright.score]

  worker:
    <<: *casewright
    command: [worker, --without, casewright.features, --without, casewright.score]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: casewright
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    restart: unless-stopped
    healthcheck:
      <<: *healthcheck
      # Over TCP, as the server that sets up a new volume answers on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=casewright]

  redis:
    image: redis:7.2
    # It carries only news, so it keeps nothing.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      <<: *healthcheck
      test: [CMD, redis-cli, ping]

  kafka:
    image: apache/kafka:4.0.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      # For producers that use transactions, which by default need three brokers.
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_NUM_PARTITIONS: "4"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    healthcheck:
      <<: *healthcheck
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      timeout: 20s

volumes:
  postgres:
  kafka:
