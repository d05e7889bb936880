# A thin layer over CMake that first installs whatever is missing.
#   make          build build/bin/lockstep
#   make demo     run the examples
#   make test     run the tests, and with an NVIDIA GPU `make test-gpu`, the conformance suite on it
#   make package  put a tarball and a wheel in dist/
#   make bench    compare speed with other CPU runtimes
#   make lint     check format, static analysis and Python types
#   make sanitize run the unit tests and the parsers' fuzzers under ASan and UBSan
#   make races    run 32 host threads under ThreadSanitizer

BUILD ?= build
CMAKE_FLAGS ?=
CTEST = ctest --output-on-failure --no-tests=error --parallel $(shell nproc)
CLANG = $(firstword $(shell for version in 22 21 20 19; do command -v clang-$$version; done; true) clang)
SANITIZED = cmake -S . -G Ninja -DCMAKE_C_COMPILER=$(CLANG) -DCMAKE_BUILD_TYPE=None

.PHONY: all configure demo test test-gpu package bench lint format sanitize races clean
.NOTPARALLEL:

all: configure
	@cmake --build $(BUILD) --target product

configure:
	@scripts/setup build
	@$(if $(CMAKE_FLAGS),,test -f $(BUILD)/build.ninja ||) cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

demo: all
	@$(BUILD)/bin/lockstep info
	@for example in examples/*.cu; do \
	    printf '\n$$ lockstep run %s\n' $$example; $(BUILD)/bin/lockstep run $$example || exit; \
	done

test: configure
	@scripts/setup test
	@cmake --build $(BUILD)
	$(CTEST) --test-dir $(BUILD)
	@if $(BUILD)/bin/lockstep info --on gpu >/dev/null 2>&1; then $(MAKE) --no-print-directory test-gpu; fi

# The programs are built for compute capability 9.0, so an older GPU cannot run them.
test-gpu: all
	@$(BUILD)/bin/lockstep info --on gpu
	@if $(BUILD)/bin/lockstep info --on gpu | grep -q 'capability [1-8]\.'; then \
	    echo 'This GPU is too old for the conformance suite, which was not run on it.'; \
	else \
	    cmake --build $(BUILD) --target conformance_gpu && $(CTEST) --test-dir $(BUILD) -C gpu --label-regex '^gpu$$'; \
	fi

package:
	@scripts/setup build package
	scripts/package $(BUILD)-package dist

bench: all
	@cmake --build $(BUILD) --target bench
	python3 bench/run.py --build $(BUILD) $(BENCH_FLAGS)

lint: configure
	@scripts/setup lint
	scripts/lint $(BUILD)

format:
	@scripts/setup lint
	scripts/lint --fix

sanitize:
	@scripts/setup build sanitize
	$(SANITIZED) -B $(BUILD)-sanitize -DLOCKSTEP_SANITIZE=address,undefined -DLOCKSTEP_FUZZ=ON -DCMAKE_C_FLAGS=-g1
	cmake --build $(BUILD)-sanitize --target unit_tests parser_fuzzers
	$(CTEST) --test-dir $(BUILD)-sanitize --label-regex 'unit|parsers'

races:
	@scripts/setup build sanitize
	$(SANITIZED) -B $(BUILD)-races -DLOCKSTEP_SANITIZE=thread -DCMAKE_C_FLAGS=-g1
	cmake --build $(BUILD)-races --target stress_threads
	$(CTEST) --test-dir $(BUILD)-races --tests-regex stress/threads

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-races $(BUILD)-package dist
