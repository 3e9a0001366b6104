.PHONY: bench-peers

bench-peers: ## Compare polltune-bench with Kafka's producer and consumer perf tools (3 minutes; Linux)
	$(GO) test -tags realkafka,long -count 1 -v -timeout 20m -run '^TestAgainstKafkasPerfTools$$' ./cmd/polltune-bench
