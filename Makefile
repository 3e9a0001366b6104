GO ?= go

.PHONY: help build install test test-real golden lint

help: ## List the targets
	@grep -h '^[a-z-]*:.*## ' $(MAKEFILE_LIST) | sed 's/:.*## /\t/' | sort | expand -t 18

build: ## Build static binaries into bin/
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/ ./cmd/...

install: agent ## Install static binaries, with the Java agent in them, where go install puts them
	CGO_ENABLED=0 $(GO) install -trimpath ./cmd/...

test: ## Run the tests that need only Go, with the race detector
	$(GO) test -race ./...

test-real: test-agent ## Run the tests against Apache Kafka and real clients
	$(GO) test -tags realkafka -run '^TestReal' -p 2 -timeout 20m ./...

golden: ## Rewrite the golden files of the text reports and the metrics; review them with git diff
	$(GO) test ./internal/output/report ./internal/output/export ./test/product -run '^TestGolden' -update

lint: ## Run go vet and golangci-lint, on tests too, and check that the commands build without Unix
	GOOS=windows $(GO) build ./cmd/...
	$(GO) vet -tags realkafka,long ./...
	golangci-lint run ./...
	cd tools && golangci-lint run ./...

include $(wildcard make/*.mk)
