# A whole stack to try polltune on: docker compose up --build
# Status page: http://localhost:9309   Grafana: http://localhost:3000   Prometheus: http://localhost:9090
name: polltune

x-kafka: &kafka
  image: apache/kafka:4.1.0

x-after-kafka: &after-kafka
  kafka:
    condition: service_healthy

services:
  kafka:
    <<: *kafka
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_NUM_PARTITIONS: 6
      # A stack left running must not fill the disk.
      KAFKA_LOG_SEGMENT_BYTES: 33554432
      KAFKA_LOG_RETENTION_BYTES: 134217728
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/localhost/9092"]
      interval: 3s
      retries: 40

  producer:
    <<: *kafka
    entrypoint: [/opt/kafka/bin/kafka-producer-perf-test.sh]
    command: >-
      --topic orders --num-records 1000000000 --record-size 400 --throughput 1000
      --producer-props bootstrap.servers=kafka:9092 linger.ms=0 batch.size=500
    depends_on: *after-kafka

  # It shares polltune's network, as the containers of a pod do, so the socket source sees its fetches.
  consumer:
    <<: *kafka
    entrypoint: [/opt/kafka/bin/kafka-console-consumer.sh]
    command: >-
      --bootstrap-server kafka:9092 --topic orders --consumer.config /config/consumer.properties
      --formatter org.apache.kafka.tools.consumer.NoOpMessageFormatter
    network_mode: service:polltune
    volumes:
      - ./consumer.properties:/config/consumer.properties:ro
    depends_on: *after-kafka

  polltune:
    build: ../..
    command: [run, --consumer-config=/config/consumer.properties]
    read_only: true
    cap_drop: [ALL]
    ports:
      - 127.0.0.1:9309:9309
    volumes:
      - ./consumer.properties:/config/consumer.properties:ro

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../alerts/rules.yaml:/etc/prometheus/rules.yaml:ro

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/polltune/overview.json
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/polltune.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/polltune.yaml:ro
      - ../../dashboards:/etc/grafana/polltune:ro
