spring.cloud.stream:
  bindings:
    orders-in-0: {destination: orders, group: orders}
    refunds-in-0: {destination: refunds, group: refunds}
    audit-out-0: {destination: audit}
  kafka:
    binder:
      brokers: kafka-1:9092
      configuration:
        fetch.min.bytes: 1024
    bindings:
      orders-in-0:
        consumer:
          configuration:
            max.poll.records: 50
