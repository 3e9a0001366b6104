SEED ?= 1
CASES ?= 24
LONG_TEST = $(GO) test -tags realkafka,long -count 1 -v -timeout 60m ./cmd/polltune

.PHONY: accuracy savings drain ranking

accuracy: ## Compare predictions with real clients on cases drawn from SEED (12 minutes)
	$(LONG_TEST) -run '^TestAccuracy$$' -seed $(SEED) -cases $(CASES)

savings: ## Measure the CPU that advice saves each client and the broker (15 minutes)
	$(LONG_TEST) -run '^TestSavings$$'

drain: ## Time a backlog with default and with advised settings
	$(LONG_TEST) -run '^TestDrain$$'

ranking: ## Time the ranking of 300 groups on 5,000 partitions
	$(LONG_TEST) -run '^TestRanking$$'
