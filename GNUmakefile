VERSION ?= 0.2.0
# Terraform and OpenTofu look here for local providers, unless their configuration has a provider_installation block.
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins
# Each reads baremetal-tf/baremetal as a name on its own registry.
REGISTRIES ?= registry.terraform.io registry.opentofu.org
# The demo, the tests and the benchmarks run this program: by default the Terraform on the PATH, or else the pinned one.
PINNED_TERRAFORM := $(CURDIR)/.tools/bin/terraform
export TERRAFORM := $(or $(TERRAFORM),$(shell command -v terraform),$(PINNED_TERRAFORM))
# Narrow a run with, say: make test PACKAGES=./internal/provider TESTFLAGS='-run TestClaim'
PACKAGES ?= ./...
TESTFLAGS ?=
# How long `make fuzz` runs each target.
FUZZTIME ?= 20s
# Narrow the benchmarks with, say: make bench BENCH=Pool/200. BENCHFLAGS takes -quick and -chart FILE.
BENCH ?= .
BENCHFLAGS ?=

PROVIDER := terraform-provider-baremetal
PLUGIN = baremetal-tf/baremetal/$(VERSION)/$(shell go env GOOS)_$(shell go env GOARCH)
EXE = $(shell go env GOEXE)
LDFLAGS = -s -w -X main.version=$(VERSION)
SETUP := tools/setup/install.sh

# Everything but the race build compiles with the same settings, and so shares one build cache.
export CGO_ENABLED := 0
export CHECKPOINT_DISABLE := 1
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: default build provider simulator agent-image install mirror terraform demo demo-lab test test-core test-lab lab fuzz bench lint fmt docs docs-check release-check

default: build

build: provider
	go build -ldflags '$(LDFLAGS)' -o bin/ ./tools/baremetalctl

provider:
	go build -ldflags '$(LDFLAGS)' -o bin/$(PROVIDER)$(EXE) .

simulator:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./tools/bmcsim

# The ISO that installs images and wipes disks, from Debian's packages.
agent-image:
	$(SETUP) agent-image
	GOOS=linux GOARCH=amd64 go build -ldflags '-s -w' -o .tools/agent/baremetal-agent ./tools/agent
	tools/agent/image/build.sh .tools/agent/baremetal-agent bin/baremetal-agent.iso

install: provider
	@tools/release/install.sh bin/$(PROVIDER)$(EXE) "$(PLUGIN_DIR)" $(PLUGIN)/$(PROVIDER)_v$(VERSION)$(EXE) $(REGISTRIES)

# A mirror inside the checkout, for the demo and the docs.
mirror: build
	rm -rf .tools/mirror
	$(MAKE) --no-print-directory --assume-old=provider install PLUGIN_DIR=.tools/mirror
	printf 'provider_installation {\n  filesystem_mirror {\n    path = "%s"\n  }\n}\n' "$(CURDIR)/.tools/mirror" >.tools/terraformrc

terraform:
ifeq ($(TERRAFORM),$(PINNED_TERRAFORM))
	$(SETUP) terraform
endif

demo: mirror simulator terraform
	tools/demo/run.sh

demo-lab: lab agent-image mirror simulator terraform
	tools/demo/lab.sh

# Fewer garbage collections and no debugger's data save a third of the build. `make lint` runs vet.
# The race detector's pointer checks are off in SQLite, whose translated C would spend most of its time in them.
GO_TEST_RACE = CGO_ENABLED=1 GOGC=400 GOMEMLIMIT=2GiB go test -race -vet=off -gcflags=all=-dwarf=false -gcflags='modernc.org/...=-dwarf=false -d=checkptr=0'

# The tests mostly wait, so more run at once than there are cores.
test: terraform
	$(SETUP) postgresql pgbouncer etcd kube-apiserver kubectl ipmi_sim redfishtool mtools xorriso disk-tools
	TF_ACC=1 TF_ACC_TERRAFORM_PATH="$(TERRAFORM)" $(GO_TEST_RACE) -timeout 30m -parallel 8 $(TESTFLAGS) $(PACKAGES)

# The core tests, on OpenTofu and on the oldest supported Terraform.
test-core:
	$(SETUP) tofu terraform-oldest
	$(GO_TEST_RACE) -c -o .tools/core/ ./internal/provider ./examples
	tools/release/test-core.sh tofu terraform-oldest

# QEMU, and the images that its guests boot.
lab:
	$(SETUP) lab
	tools/lab/images.sh payload debian

# Real firmware and real cloud-init, in virtual machines behind the simulated BMCs.
test-lab: lab agent-image terraform
	TF_ACC=1 TF_ACC_TERRAFORM_PATH="$(TERRAFORM)" go test -tags lab -vet=off -timeout 30m -parallel 3 $(TESTFLAGS) ./tools/lab

# `make test` runs each target on fixed, seeded inputs. This searches for new ones, and saves what fails in testdata/fuzz.
fuzz:
	@set -e; for dir in $$(go list -f '{{.Dir}}' $(PACKAGES)); do \
		for target in $$(grep -hos '^func Fuzz[A-Za-z0-9_]*' "$$dir"/*_test.go | cut -c6-); do \
			echo "==> $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s "$$dir"; \
		done; \
	done

# Run it on a machine that is doing nothing else.
bench: terraform
	$(SETUP) postgresql etcd kube-apiserver disk-tools
	TF_ACC=1 TF_ACC_TERRAFORM_PATH="$(TERRAFORM)" \
		go test ./tools/bench -vet=off -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h $(BENCHFLAGS)

# golangci-lint caches findings with their absolute paths. Those from a checkout elsewhere, or from before a move,
# would match no exclusion here, so each location has a cache of its own.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache$(CURDIR)
lint:
	$(SETUP) golangci-lint terraform actionlint
	go vet -tags lab $(PACKAGES)
	.tools/bin/golangci-lint run --allow-parallel-runners $(PACKAGES)
	.tools/bin/terraform fmt -check -diff -recursive examples
	.tools/bin/actionlint

fmt:
	$(SETUP) terraform
	gofmt -s -w *.go internal tools
	.tools/bin/terraform fmt -recursive examples

docs: mirror
	tools/docs/generate.sh
	go test ./internal/fleet/lifecycle -run TestDiagram -update

docs-check: mirror
	tools/docs/generate.sh --check

# Installs from a snapshot's zip and from a clone of HEAD, and applies the quickstart with each. Runs the tools from their archives.
release-check: build simulator
	$(SETUP) terraform tofu goreleaser
	VERSION=$(VERSION) tools/release/check.sh
