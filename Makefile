# A thin layer over CMake that first installs whatever is missing.
#   make          build build/bin/lockstep
#   make demo     run the examples
#   make test     run the tests
#   make bench    compare speed with other CPU runtimes
#   make lint     check format, static analysis and Python types
#   make sanitize run the unit tests under ASan and UBSan

BUILD ?= build
CMAKE_FLAGS ?=
CTEST = ctest --output-on-failure --no-tests=error --parallel $(shell nproc)

.PHONY: all configure demo test bench lint format sanitize clean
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
	@scripts/setup build
	cmake -S . -B $(BUILD)-sanitize -G Ninja -DLOCKSTEP_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1
	cmake --build $(BUILD)-sanitize --target unit_tests
	$(CTEST) --test-dir $(BUILD)-sanitize --label-regex unit

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize
