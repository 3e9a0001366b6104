spring:
  kafka:
    bootstrap-servers: kafka-1:9092
server:
  ssl:
    key-store-password: hunter2
app:
  orders:
    group-id: orders
    fetch-min-bytes: 4096
  refunds:
    groupId: refunds
    maxPollRecords: 20
