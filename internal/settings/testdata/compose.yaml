services:
  kafka:
    environment:
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_FETCH_MAX_BYTES: 1000000
  orders:
    environment:
      - SPRING_KAFKA_CONSUMER_GROUP_ID=orders
      - SPRING_KAFKA_CONSUMER_MAX_POLL_RECORDS=${RECORDS:-50}
  connect:
    environment:
      CONNECT_GROUP_ID: workers
      CONNECT_CONSUMER_MAX_PARTITION_FETCH_BYTES: 2097152
