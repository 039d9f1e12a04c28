# Every module of the repository. Users import only the first.
NESTED := examples/lu examples/kmeans bench/peers combine/asm/gen
MODULES := . $(NESTED)
each = for module in $(1); do (cd $$module && $(2)) || exit; done

.PHONY: $(shell sed -n 's/^\([a-z]*\):.*\#\#.*/\1/p' Makefile)

help: ## list these targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 12

test: ## run the tests of every module
	$(call each,$(MODULES),go test ./...)

nested: ## run the tests of the nested modules, which go test ./... leaves out
	$(call each,$(NESTED),go test ./...)

NEWEST_GO = go1.27.0
newest: ## run the short tests under the newest Go, which the go command fetches
	$(call each,$(MODULES),GOTOOLCHAIN=$(NEWEST_GO) go test -short ./...)

race: ## run the tests under the race detector
	$(call each,. examples/lu examples/kmeans,go test -race -short -timeout 30m ./...)

EMULATED = ./combine ./ranks ./topo ./shm ./examples/cg ./examples/fem/mesh $(filter-out %/count,$(shell go list ./internal/...))
# qemu on x86 lets an LDAR pass an STLR, as no Arm does, and so loses wake-ups. On one CPU it cannot.
ONE_CPU = taskset -c $(shell sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
portable: ## test without assembly, on NEON and on an old x86 (needs qemu-user); cross-build
	go test -short -tags purego ./combine ./ranks
	go test -race -tags purego ./internal/team/goid ./internal/elem
	GOARCH=arm64 go test -short -timeout 30m -tags emulated -exec 'env GOMAXPROCS=2 $(ONE_CPU) qemu-aarch64' $(EMULATED)
	GOARCH=amd64 go test -short -exec 'qemu-x86_64 -cpu Nehalem' ./combine ./examples/cg
	for target in darwin/arm64 windows/amd64 linux/386 linux/arm64 netbsd/amd64 wasip1/wasm js/wasm; do \
		GOOS=$${target%/*} GOARCH=$${target#*/} go vet ./... || exit; done

MPIS = openmpi,mpich
cluster: ## test under real MPIs, in network namespaces; MPIS names them as internal/testkit/mpitest says
	LOCKSTEP_TEST_MPI=$(MPIS) go test -p 1 ./cluster/... ./internal/testkit/mpitest
	LOCKSTEP_TEST_MPI=$(MPIS) go test -run UnderRealMPIs ./ranks
	LOCKSTEP_TEST_MPI=$(MPIS) go test -p 1 -run InSeveralProcesses ./examples/...
	LOCKSTEP_TEST_MPI=$(MPIS) go test -C examples/lu -run InSeveralProcesses
	LOCKSTEP_TEST_MPI=$(MPIS) go test -C bench/peers ./wide -run 'BetweenProcesses|Transport|Delay'

lint: ## run go vet, and golangci-lint less its own copy of vet, on every module
	$(call each,$(MODULES),go vet ./... && golangci-lint run --disable govet --config "$(CURDIR)/.golangci.yml" ./...)

generate: ## rewrite the assembly and the names of the calls (needs binutils-aarch64-linux-gnu)
	go generate ./combine/asm ./internal/comm/kind

proof: ## model-check the protocols (needs spin and a C compiler)
	proof/check.sh

mutate: ## remove each fence, guard, wake-up and check in turn (needs spin); ARGS='-steps mail'
	go run ./proof/mutate $(ARGS)

soak: ## inject 10,000 faults into random programs
	go test -count 1 -run Soak ./ranks -soak 10000

fuzz: ## fuzz ReduceLocalBytes and the .npy parser, for a minute each
	go test -run '^$$' -fuzz ReduceLocalBytes -fuzztime 1m ./combine
	go test -run '^$$' -fuzz ReadHeader -fuzztime 1m ./internal/arrayfile/npy

numpy: ## exchange .npy files with real NumPy (needs python3-numpy)
	LOCKSTEP_TEST_NUMPY=/usr/bin/python3 go test -count 1 -run NumPyReads ./ranks

consume: ## run the README's program from a fresh module, by zip and by git
	.ci/consume

conform: ## compare answers with a real MPI; ARGS='-mpi mpich' chooses another
	go run -C bench/peers ./conform $(ARGS)

bench: ## run the microbenchmarks
	go test -run '^$$' -bench . -benchtime 200ms ./bench

kernels: ## race combine and the exact sums against Go loops, gonum, vek, OpenBLAS and gcc; ARGS=-h lists the flags
	go run -C bench/peers ./kernels $(ARGS)

programs: ## race whole programs against the usual Go and C with OpenMP; ARGS='-cases mesh' and so on
	go run -C bench/peers ./programs -out "$(CURDIR)/results" $(ARGS)

compare: ## race against three MPIs, into results/; ARGS='-ranks 64' and so on
	go run -C bench/peers ./compare -out "$(CURDIR)/results" $(ARGS)

wide: ## race every call against three MPIs on fresh cases, into results/; ARGS=-h lists the flags
	go run -C bench/peers ./wide -out "$(CURDIR)/results" $(ARGS)

across: ## race every call between processes against the same MPI from C, into results/; ARGS=-h lists the flags
	go run -C bench/peers ./wide -across -mpis $(MPIS) -out "$(CURDIR)/results" $(ARGS)

counts: ## count the transfers of the real schedules on described machines
	go test -count 1 -v ./internal/testkit/count -table

instructions: ## hold calls to their budgets of instructions (Linux); ARGS=-v lists them by function
	go run ./bench/internal/instructions $(ARGS)
