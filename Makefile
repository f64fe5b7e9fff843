SHELL = /usr/bin/env bash -o pipefail
.SHELLFLAGS = -ec

K8S_VERSION ?= 1.34.3
LABELS ?= !slow
DURATION ?= 10m
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
GOLANGCI_LINT_VERSION = v2.13.1
KUBEBUILDER_VERSION = v4.16.0
CONTROLLER_GEN_VERSION = v0.23.0
HELM_VERSION = 4.2.0

# What the tests run beside our own command: the linter for scaffolds, and the two peers.
TOOLS = bin/golangci-lint bin/kubebuilder bin/controller-gen
WITH_SERVER = assets=$$(hack/assets.sh $(K8S_VERSION)); export KUBEBUILDER_ASSETS=$$assets;

# The compiler, the linker and the linter spend much of their time collecting garbage otherwise.
CHECKS = lint test-unit test-server test-e2e test-simulation simulate test-node test-compat
$(CHECKS): export GOGC = 400
# With -trimpath, scaffolded projects share compiled packages. Debugging information slows each compile and link.
$(CHECKS): export GOFLAGS := $(shell go env GOFLAGS) -trimpath -gcflags=all=-dwarf=false -ldflags=-w

.PHONY: build
build: ## Build bin/kubebuilder-ssa.
	@echo "Building bin/kubebuilder-ssa (a few minutes the first time)"
	@go build -o bin/kubebuilder-ssa ./cmd/kubebuilder-ssa

.PHONY: demo
demo: build ## Scaffold an operator, and show it at work on a local API server.
	@$(WITH_SERVER) go run ./test/demo

# The suites spend much of their time waiting for a server. What both halves need is fetched first.
.PHONY: test
test: assets bin/helm ## Run the tests that CI runs: the end-to-end ones, and the others beside them.
	$(MAKE) -j2 test-e2e test-others

.PHONY: test-others
test-others:
	$(MAKE) test-unit
	$(MAKE) test-server
	$(MAKE) test-simulation

.PHONY: test-unit
test-unit: bin/helm ## Run the tests that need no API server.
	go test $$(go list ./... | grep -v -e /test/ -e /pkg/apply$$ -e /pkg/apply/diff$$) ./test/layers

.PHONY: test-server
test-server: bin/helm ## Test the packages that talk to an API server.
	$(WITH_SERVER) go test -count=1 -timeout=40m $(RACE) ./pkg/apply ./pkg/apply/diff ./test/claims

.PHONY: test-race
test-race: ## The same with the race detector, for which all is built again. CI does not run this.
	$(MAKE) test-server RACE=-race

.PHONY: test-e2e
test-e2e: build $(TOOLS) bin/helm ## Scaffold projects with the built command, then build, lint and run them.
	$(WITH_SERVER) go test -count=1 -timeout=60m ./test/e2e -v -ginkgo.v $(if $(FOCUS),-ginkgo.focus='$(FOCUS)',-ginkgo.label-filter='$(LABELS)')

.PHONY: test-simulation
test-simulation: build ## Run the simulation's fixed seeds, and the histories that once failed.
	$(WITH_SERVER) go test -count=1 -timeout=30m ./test/simulation -v -ginkgo.label-filter=fixed

.PHONY: simulate
simulate: build ## Run histories of new seeds for DURATION, or the one in HISTORY. CI does not run this.
	$(WITH_SERVER) go test -count=1 -timeout=0 ./test/simulation -v -ginkgo.timeout=1000h -ginkgo.label-filter=asked \
		-duration=$(DURATION) -history="$$HISTORY" $(SIMULATE_FLAGS)

.PHONY: test-node
test-node: build ## Run the scaffolds with Redis, on a real kubelet in a QEMU guest. CI does not run this.
	$(WITH_SERVER) hack/node-disk.sh "$(CURDIR)/bin/node"; go test -count=1 -timeout=90m ./test/node -v -ginkgo.v -ginkgo.timeout=90m -ginkgo.focus='$(FOCUS)'

.PHONY: test-slow
test-slow: ## Run the manual's commands, the ways to install, and the rarer kinds of project. CI does not run this.
	$(MAKE) test-e2e LABELS=slow

.PHONY: test-compat
test-compat: build bin/helm ## Test on each supported controller-runtime and kube-apiserver. CI does not run this.
	hack/test-compat.sh

.PHONY: dist
dist: ## Build archives and their checksums into dist/.
	hack/dist.sh $(PLATFORMS)

.PHONY: bench
bench: build $(TOOLS) ## Print each figure of docs/benchmarks.md beside its peers.
	$(WITH_SERVER) go test ./test/bench -run '^$$' -bench '$(or $(FOCUS),.)' -benchtime=1x -timeout=90m

.PHONY: lint
lint: bin/golangci-lint ## Run go vet and golangci-lint.
	go vet ./...
	bin/golangci-lint run

.PHONY: generate
generate: ## Pin the versions of the generator and of the exported module again, and scaffold testdata/project anew.
	hack/pin-applygen.sh
	hack/pin-runtime.sh
	$(MAKE) build
	rm -rf testdata/project
	hack/scaffold-testdata.sh testdata/project

.PHONY: assets
assets: ## Fetch the API server, and print the value for KUBEBUILDER_ASSETS.
	@hack/assets.sh $(K8S_VERSION)

.PHONY: help
help: ## List the targets.
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 14

install-tool = @echo "Installing $(1) (a few minutes the first time)"; GOBIN="$(CURDIR)/bin" go install $(1)

bin/golangci-lint:
	$(call install-tool,github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION))

bin/kubebuilder:
	$(call install-tool,sigs.k8s.io/kubebuilder/v4@$(KUBEBUILDER_VERSION))

bin/controller-gen:
	$(call install-tool,sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION))

bin/helm:
ifeq ($(shell command -v micromamba),)
	$(call install-tool,helm.sh/helm/v4/cmd/helm@v$(HELM_VERSION))
else
	micromamba create --quiet --yes --prefix "$(CURDIR)/bin/helm-$(HELM_VERSION)" --channel conda-forge kubernetes-helm=$(HELM_VERSION)
	ln -sf helm-$(HELM_VERSION)/bin/helm $@
endif
