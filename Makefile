GO     ?= go
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
out     = $(if $(OUT),-out "$(abspath $(OUT))")
# As root on Linux every real part can be had, so a test that lacks one fails.
parts   = $(if $(filter 0Linux,$(shell id -u)$(shell uname)),SEATRIAL_REQUIRE_PARTS=1)

.PHONY: build install tools lint test demo demo-libvirt demo-baremetal demo-day2 demo-vms demo-rack demo-cgroup2 bench \
	soak soak-faults soak-histories soak-proof soak-vms docs dist clean

build:
	CGO_ENABLED=0 $(GO) build -o bin/seatrial ./cmd/seatrial

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/seatrial "$(DESTDIR)$(PREFIX)/bin/seatrial"
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "Add $(PREFIX)/bin to your PATH." ;; esac

tools:
	$(GO) run ./fixtures/cmd/tools

# With -race these compile what the tests need anyway, which saves minutes from cold.
lint: tools
	$(GO) vet -race ./...
	GOFLAGS="$$($(GO) env GOFLAGS) -race" PATH="$(CURDIR)/.tools/bin:$$PATH" golangci-lint run --allow-parallel-runners ./...

# Tests run the binary and real servers, which Go's test cache cannot see.
test: lint
	$(parts) $(GO) test -race -count=1 -timeout 45m ./...

demo: build
	$(GO) run ./fixtures/cmd/demo -seatrial bin/seatrial $(out)

demo-libvirt: build
	$(GO) run ./fixtures/cmd/demolibvirt -seatrial bin/seatrial $(out)

demo-baremetal: build
	$(GO) run ./fixtures/cmd/demolibvirt -seatrial bin/seatrial -rack $(out)

demo-day2: build
	$(GO) run ./fixtures/cmd/demo -seatrial bin/seatrial -example day2 $(out)

demo-vms demo-rack demo-cgroup2: demo-%: build
	$(GO) run ./fixtures/cmd/demovms -seatrial bin/seatrial $(out) $*

bench: tools
	@missed=; for program in fixtures/cmd/bench*; do $(GO) run ./$$program || missed="$$missed $$program"; done; \
	test -z "$$missed" || { echo "A target was missed in:$$missed"; exit 1; }

# One after the other, also under -j: each needs the whole machine.
soak:
	$(MAKE) -j1 -k soak-faults soak-histories soak-proof soak-vms

soak-histories:
	SEATRIAL_HISTORIES=10000 $(GO) test -count=1 -timeout 90m -run TestHistories ./runner

soak-proof: tools
	SEATRIAL_REQUIRE_PARTS=1 SEATRIAL_SOAK=1 $(GO) test -count=1 -p 1 -timeout 60m -v -run 'TestInAVM|TestSoak' ./fixtures/vmproof ./fixtures/cluster ./fixtures/proof

soak-vms:
	$(MAKE) -j1 -k OUT= demo-vms demo-rack demo-cgroup2

soak-faults: tools
	SEATRIAL_REQUIRE_PARTS=1 SEATRIAL_FAULTS=500 $(GO) test -count=1 -timeout 90m -v ./fixtures/faults

docs:
	$(GO) test . -run TestReference -update

dist: build
	rm -rf dist
	set -e; for target in $(TARGETS); do \
		name=seatrial-$${target%/*}-$${target#*/}; \
		CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/} $(GO) build -trimpath -ldflags "-s -w" -o dist/$$name/seatrial ./cmd/seatrial; \
		if [ $${target%/*} = linux ]; then \
			$(GO) run ./fixtures/cmd/packages -binary dist/$$name/seatrial -arch $${target#*/}; \
		fi; \
		cp -R README.md docs dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && { sha256sum seatrial* 2>/dev/null || shasum -a 256 seatrial*; } >SHA256SUMS

clean:
	rm -rf bin dist
