apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnect
metadata:
  name: workers
spec:
  bootstrapServers: kafka-1:9092
  config:
    group.id: workers
    consumer.max.poll.records: 400
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnector
metadata:
  name: archive
spec:
  class: FileStreamSink
  config:
    topics: orders
    consumer.override.fetch.min.bytes: 2048
