# Gives the names and labels that the JMX exporter's example for Kafka Connect does.
lowercaseOutputName: true
rules:
  - pattern: 'kafka.consumer<type=app-info, client-id=(.+)><>version: (.+)'
    name: kafka_consumer_version_info
    value: 1
    labels: {clientId: $1, version: $2}
    type: GAUGE
  - pattern: 'kafka.consumer<type=(.+)-metrics, client-id=(.+), topic=([^,]+)><>(.+-(?:total|avg))'
    name: kafka_$1_$4
    labels: {clientId: $2, topic: $3}
    type: GAUGE
  - pattern: 'kafka.consumer<type=(.+)-metrics, client-id=([^,]+)><>(.+-(?:total|avg))'
    name: kafka_$1_$3
    labels: {clientId: $2}
    type: GAUGE
