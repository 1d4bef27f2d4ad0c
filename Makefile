PREFIX  ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -X github.com/overstory-go/overstory/internal/front/cli.release=$(VERSION)
ARCHIVE := overstory_$(VERSION)_$(shell go env GOOS)_$(shell go env GOARCH)

.PHONY: build install dist demo test test-all test-beads test-cluster cluster-first-half cluster-second-half bench chaos soak forge-night lint tmux clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/overstory ./cmd/overstory
	ln -sf overstory bin/ov

install: build
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install bin/overstory '$(DESTDIR)$(PREFIX)/bin/overstory'
	ln -sf overstory '$(DESTDIR)$(PREFIX)/bin/ov'

# SQLite is compiled in with cgo, so an archive is for the system that builds it.
dist: build
	rm -rf dist && mkdir -p dist/$(ARCHIVE)
	cp -RP bin/overstory bin/ov README.md LICENSE docs dist/$(ARCHIVE)
	cd dist && tar czf $(ARCHIVE).tar.gz $(ARCHIVE) && rm -r $(ARCHIVE)
	cd dist && { sha256sum *.tar.gz 2>/dev/null || shasum -a 256 *.tar.gz; } > checksums.txt

demo: tmux build
	@scripts/demo/run bin/overstory

# These run other people's programs for minutes. make test takes only the e2e tests
# that SMOKE names: each real agent CLI once, and a plan from start to finish.
SLOW  := ./internal/e2e ./internal/exec/runtime ./internal/compat/tracker
SMOKE := ^TestEveryRuntimeConforms$$|^TestScripts$$/^run$$
# The tests of internal/service and merge that run the most git commands are left to
# make test-all too.
LONG  := ^($(shell paste -sd '|' scripts/long-tests))$$
test: export GORACE := atexit_sleep_ms=0
test: tmux
	@go test -race -short -timeout 30m -skip '$(LONG)' $(filter-out $(shell go list $(SLOW)),$(shell go list ./...))
	go test -race ./internal/e2e -run '$(SMOKE)'

# These skip a test under -short: it installs gopls or Gitea, or builds a program from outside.
SHORTENED := ./internal/core/failure ./internal/toolkit/lsp ./internal/toolkit/harness ./internal/released ./internal/sys/forge ./internal/service/pulls

# The e2e tests run alone, since they fill a machine by themselves.
test-all: test
	@go test ./internal/service ./merge -run '$(LONG)'
	go test -timeout 60m -skip '$(SMOKE)' ./internal/e2e
	go test -timeout 30m $(filter-out ./internal/e2e,$(SLOW)) $(SHORTENED)
	$(MAKE) test-cluster

# beads has to be compiled, which takes minutes. BD=/path/to/bd tries another instead.
BD ?= build
test-beads: tmux
	TEST_BEADS='$(BD)' go test ./internal/compat/tracker ./internal/e2e -timeout 30m -run '^TestBeads$$|^TestAnIssueIs|^TestTheCardOfADeletedIssue'

# Its cluster lives in network namespaces of its own, which have no way out. So
# the tools are installed first. Making them takes root, and Linux. The tests mostly
# wait, so two halves run side by side, each in a network of its own.
CLUSTER := '$(CURDIR)/bin/cluster.test' -test.v -test.timeout 30m -test.run
test-cluster: tmux build
	@scripts/need ip=iproute2 unshare=util-linux
	go test -c -o bin/cluster.test -ldflags '-s -w' -tags cluster ./internal/e2e
	cd internal/e2e && $(CLUSTER) '^TestToolsOfTheCluster$$'
	@$(MAKE) --no-print-directory --jobs 2 --keep-going --output-sync cluster-first-half cluster-second-half

cluster-first-half:
	cd internal/e2e && ../../scripts/offline $(CLUSTER) '^TestCluster[A-L]'

cluster-second-half:
	cd internal/e2e && ../../scripts/offline $(CLUSTER) '^TestCluster[^A-L]'

bench: tmux build
	@scripts/need sqlite3
	go test ./internal/e2e -run '^$$' -bench . -benchtime 1x -timeout 2h

KILLS ?= 500
SEED  ?= 1
WALKS ?= 20
chaos: tmux
	go test ./internal/service -run TestNoKillBreaksAPromise -count 1 -v -timeout 2h -walks $(WALKS) -walk-seed $(SEED)
	go test ./internal/service -run TestAnOwnerWhoKeepsUsingGit -count 1 -timeout 2h -owner-runs 50 -owner-seed $(SEED)
	go test ./merge -run TestACrowdOfLandings -count 1 -timeout 2h -crowds 50 -crowd-seed $(SEED)
	CHAOS_KILLS=$(KILLS) CHAOS_SEED=$(SEED) go test ./internal/e2e -run TestChaos -count 1 -v -timeout 2h

soak: tmux
	go test ./internal/e2e -run '^TestSandbox$$|^TestANightFinishes$$|^TestAFleetThatWaits' -count 1 -v -timeout 2h -soak

# The full forms of two tests that make test-all runs small.
forge-night: tmux
	go test ./internal/service/pulls -run TestWaitingRequests -count 1 -v -waiting 50
	go test ./internal/e2e -run TestANightAtAForge -count 1 -v -timeout 2h -issues 50 -kills 200 -kill-seed $(SEED)

# The linter's cache holds each finding with its file's whole path. One that another
# checkout had filled would report files which the exclusions do not match.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	golangci-lint run ./...
	go vet -tags cluster ./...

tmux:
	@scripts/need tmux

clean:
	rm -rf bin dist
