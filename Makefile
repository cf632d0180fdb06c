.PHONY: test test-all skipped test-client test-outbox test-otelbird test-engines test-riverbird test-temporalbird test-integrations test-phonegen test-browser generate generate-manage soak bench

# The quick tests. Many mostly wait, so more of them run at once than there are CPUs, and the
# longest packages start first. Go's collector is made lazier, as nothing here is short of memory.
test: export GOWORK = $(CURDIR)/scripts/test.work
test:
	CGO_ENABLED=0 GOGC=400 go test -short -vet=off -p 6 -parallel 12 $(TESTFLAGS) \
		./outbox ./internal/e2e ./outbox/cmd/... $$(go list work | grep -v /examples/)
	@echo "Left out: the kill tests, the builds of earlier releases, the cgo driver, the long seeded runs and other tests that take seconds."
	@echo "Left out too: the example programs, and the modules for River, Temporal, GORM, ent and Prometheus. make test-all runs all of these."
	@$(MAKE) --no-print-directory skipped

# Each module by itself, with the versions of its own go.mod. With -race, give JOBS=1.
JOBS ?= 3
test-all:
	$(MAKE) -j$(JOBS) --no-print-directory test-outbox test-client test-engines test-otelbird test-integrations test-phonegen
	@$(MAKE) --no-print-directory skipped
ifeq ($(shell command -v temporal),)
	@echo "Skipped: the tests on Temporal's development server. Put its CLI, temporal, on PATH."
endif

skipped:
	@echo "Left out: the tests in a browser. make test-browser runs them."
ifeq ($(wildcard ../shared),)
	@echo "Skipped: the tests against Bird's schema and examples, as ../shared is absent."
endif
ifndef BIRD_TEST_POSTGRES
	@echo "Skipped: the tests on PostgreSQL. Set BIRD_TEST_POSTGRES to a URL, or put scripts/with-postgres before make."
endif

test-client:
	go test $(TESTFLAGS) ./internal/e2e ./...

test-outbox:
	go -C outbox test -p $$((2 * $(JOBS))) -parallel 12 -timeout 30m $(TESTFLAGS) ./internal/crashtest ./...

test-otelbird:
	go -C otelbird test $(TESTFLAGS) ./...

# Their kill tests mostly wait, so the two always run side by side.
test-engines:
	MAKEFLAGS= $(MAKE) -j2 --no-print-directory test-riverbird test-temporalbird TESTFLAGS="$(TESTFLAGS)"

test-riverbird test-temporalbird:
	go -C $(@:test-%=%) test -parallel 12 -timeout 30m $(TESTFLAGS) ./...

# The recipes for GORM and ent, and the alert rules for Prometheus.
test-integrations:
	go -C integrations test $(TESTFLAGS) ./...

# The table of countries, against the example numbers of the library that it comes from.
test-phonegen:
	go -C tools/phonegen test $(TESTFLAGS) .

# The inbox and the console, in Chromium. TESTFLAGS="-screenshots /some/folder" saves pictures.
test-browser:
	go -C browsertest test . $(TESTFLAGS)

# The bad days at full size, 300 stories in virtual time, 8 of them also on PostgreSQL with three workers, and two times 500 kills on each of the two databases.
# Then 5,000 jobs on each of River and Temporal, beside the obvious worker.
soak:
	go test -timeout 2h -run TestDefault_ ./internal/e2e -soak
	go -C outbox test -timeout 2h ./internal/simtest -seeds 300
	go -C outbox test -timeout 2h -parallel 8 ./internal/simtest -seeds 0 -postgres-seeds 8
	go -C outbox test -v -timeout 2h -run TestKillsWith ./internal/crashtest -kills 500
	go -C riverbird test -v -timeout 2h -run TestKills . -soak 5000
	go -C temporalbird test -v -timeout 2h -run TestKills . -soak 5000

bench:
	go -C bench run . $(SECTIONS)

generate: generate-manage
	go -C tools/phonegen run . "$(CURDIR)/internal/pasted/countries_gen.go"

# The description of Bird's API is not in this repository. GENFLAGS=-check only compares.
generate-manage:
	go -C tools/managegen run . $(GENFLAGS) "$(CURDIR)/../shared/contract/surface-2.json" "$(CURDIR)/manage"
