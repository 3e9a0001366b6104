.PHONY: app-accuracy bench-hook

app-accuracy: ## Compare the app source with real Java and Spring consumers (RECORD=1 renews the samples)
	$(GO) test -tags realkafka,long -run '^TestRealAccuracy' -count 1 -v -timeout 20m ./collector/app

bench-hook: ## Time the hook, and a scrape of an application
	$(GO) test -run '^$$' -bench . ./hook ./collector/app
