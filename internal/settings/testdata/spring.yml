spring:
  profiles:
    active: prod
  kafka:
    bootstrap-servers:
      - kafka-1:9092
      - kafka-2:9092
    consumer:
      groupId: orders
      fetch-min-size: 64KB # a comment
      fetch-max-wait: PT0.25S
      max-poll-records: ${POLL_RECORDS:320}
      properties:
        "[max.partition.fetch.bytes]": 2097152
        sasl.jaas.config: 'PlainLoginModule required username="orders" password="hunter2";'
---
spring:
  config:
    activate:
      on-profile: prod & !canary
  kafka:
    consumer:
      fetch-min-size: 128KB
