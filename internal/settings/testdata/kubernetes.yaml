apiVersion: v1
kind: ConfigMap
data:
  application.properties: |
    spring.kafka.consumer.group-id=orders
    spring.kafka.consumer.fetch-min-size=1KB
---
apiVersion: apps/v1
kind: Deployment
spec:
  template:
    spec:
      containers:
        - name: app
          env:
            - name: SPRING_KAFKA_CONSUMER_FETCH_MIN_SIZE
              value: "2KB"
            - name: SPRING_KAFKA_CONSUMER_MAX_POLL_RECORDS
              valueFrom:
                configMapKeyRef: {name: tuning, key: records}
        - name: proxy
          env:
            - name: LOG_LEVEL
              value: info
