producer = Producer({"bootstrap.servers": "kafka-1:9092"})
consumer = Consumer({
    "bootstrap.servers": "kafka-1:9092",
    'group.id': 'orders',
    # "fetch.min.bytes": 7,
    "fetch.min.bytes": 16_384,  # tuned
    "fetch.wait.max.ms": WAIT,
    "enable.auto.commit": False,
})
