apiVersion: v2
name: polltune
description: Lag and tuning advice for every consumer group of one Kafka cluster
type: application
version: 0.1.0
