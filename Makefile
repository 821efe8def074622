# A thin front for CMake. Each target first installs whatever it needs that is missing.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600
FUZZERS ?= npy text tuning

NEED = scripts/install-missing.sh
# $(call configure,FOLDER,OPTIONS), and the same followed by a build.
configure = cmake -S . -B $(1) --log-level=WARNING $(2)
build = $(configure) && cmake --build $(1) --parallel $(JOBS)
# Runs a command, fetching NVRTC for it if this machine has a GPU and no NVRTC.
RUN = scripts/with-nvrtc.sh $(BUILD)/nvrtc
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error
PEERS = $(abspath $(BUILD))/peers
PYTHON = $(abspath $(BUILD))/venv/bin/python
# Followed by groups of pyproject.toml, installs them beside that Python.
NEED_PYTHON = scripts/python-tools.sh $(BUILD)/venv
WITH_PYTHON = -DGEMMEX_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON)
# clang-tidy does not know the GCC flags of GEMMEX_AVOIDS_REP.
LINT_OPTIONS = -DGEMMEX_AVOIDS_REP=OFF -DGEMMEX_TESTS=ON -DGEMMEX_BENCH=ON -DGEMMEX_FUZZ=ON -DCMAKE_PREFIX_PATH=$(PEERS) \
	$(WITH_PYTHON)
# At -O3 the instrumented kernels take minutes to compile.
SANITIZE_OPTIONS = -DGEMMEX_TESTS=ON -DGEMMEX_SANITIZE=ON -DCMAKE_C_FLAGS_RELEASE=-O1

ARM_CMOCKA = $(abspath $(BUILD))/arm-cmocka
FOR_ARM = -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake
ARM_OPTIONS = $(FOR_ARM) -DGEMMEX_TESTS=ON -DCMAKE_C_FLAGS_RELEASE=-O1 \
	-DCMAKE_C_STANDARD_INCLUDE_DIRECTORIES=$(ARM_CMOCKA)/usr/include \
	-DCMOCKA_LIBRARY=$(ARM_CMOCKA)/usr/lib/aarch64-linux-gnu/libcmocka.so
ARM_TESTS = algorithms chain_sweep pool_sweep quantize_sweep
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all demo install archive tests test test-large test-sanitize test-arm test-package test-install \
	fuzz lint format bench bench-python clean

all:
	@$(NEED) build
	$(call build,$(BUILD))

demo: all
	$(RUN) $(BUILD)/batched_gemm

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

archive: all
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

tests:
	@$(NEED) build test
	@$(NEED_PYTHON) test
	$(call build,$(BUILD),-DGEMMEX_TESTS=ON $(WITH_PYTHON))

test: tests
	$(RUN) cmake -E chdir $(BUILD) $(CTEST)

test-large: tests
	$(RUN) $(BUILD)/test_large

# Aborting lets the sweep name the case. NVIDIA's driver maps memory into ASan's shadow gap.
test-sanitize: export ASAN_OPTIONS = abort_on_error=1:protect_shadow_gap=0
test-sanitize: export UBSAN_OPTIONS = abort_on_error=1:print_stacktrace=1
test-sanitize: export GEMMEX_TEST_THINNING ?= 3
test-sanitize:
	@$(NEED) build test
	$(call build,$(BUILD)/sanitize,$(SANITIZE_OPTIONS))
	$(RUN) cmake -E chdir $(BUILD)/sanitize $(CTEST)

test-arm: export GEMMEX_TEST_THINNING ?= 12
test-arm:
	@$(NEED) build arm
	@scripts/fetch-arm-cmocka.sh $(ARM_CMOCKA)
	$(call build,$(BUILD)/arm,$(ARM_OPTIONS)) --target $(ARM_TESTS:%=test_%)
	cmake -E chdir $(BUILD)/arm $(CTEST) -R '^test_(algorithms|.*_sweep)$$'

test-package:
	@$(NEED) build
	@$(NEED_PYTHON) package
	tests/check_package.sh $(PYTHON)

test-install: all
	@$(NEED) test install
	tests/check_install.sh $(BUILD) $(JOBS)

fuzz:
	@$(NEED) build fuzz
	$(call build,$(BUILD)/fuzz,-DGEMMEX_FUZZ=ON -DCMAKE_C_COMPILER=clang) --target $(FUZZERS:%=fuzz_%)
	set -e; for name in $(FUZZERS); do mkdir -p $(BUILD)/fuzz/$$name; \
		$(BUILD)/fuzz/fuzz_$$name -timeout=10 \
			-max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(BUILD)/fuzz/ \
			$(BUILD)/fuzz/$$name tests/fuzz/seeds/$$name; done

lint:
	@$(NEED) build test arm lint
	@$(NEED_PYTHON) test chart lint
	$(call configure,$(BUILD)/lint,$(LINT_OPTIONS))
	$(call configure,$(BUILD)/lint/arm,$(FOR_ARM))
	scripts/lint.sh $(BUILD) $(JOBS)

format:
	@$(NEED) lint
	@$(NEED_PYTHON) lint
	scripts/lint.sh $(BUILD) --reformat

# ARGS go to the program, as in: make bench ARGS="--device cpu --random 100"
bench:
	@$(NEED) build
	@scripts/fetch-peers.sh $(PEERS)
	$(call build,$(BUILD),-DGEMMEX_BENCH=ON -DCMAKE_PREFIX_PATH=$(PEERS))
	$(RUN) $(BUILD)/gemmex_bench --csv $(BUILD)/bench.csv $(ARGS)
	@$(NEED_PYTHON) chart
	$(PYTHON) bench/chart.py $(BUILD)/bench.csv -o $(BUILD)/bench.svg

# The same, as in: make bench-python ARGS="bert --threads 2"
bench-python:
	@$(NEED) build
	@$(NEED_PYTHON) test bench
	$(call build,$(BUILD),$(WITH_PYTHON))
	PYTHONPATH=$(BUILD)/python $(PYTHON) bench/python/main.py $(ARGS)

clean:
	@test ! -e $(BUILD) || test -e $(BUILD)/CMakeCache.txt || test $(BUILD) = build || \
		{ echo "$(BUILD) is not a build folder" >&2; exit 1; }
	rm -rf $(BUILD)
