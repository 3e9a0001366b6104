#!/bin/sh
kcat -b kafka-1:9092 -G orders \
  -X fetch.wait.max.ms=100 -X 'sasl.password=hunter2' orders
