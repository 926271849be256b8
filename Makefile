PYTHON ?= python3
BIN := .venv/bin
SUITE ?= heavy or not heavy
JOBS ?= 2
SECONDS_EACH ?= 300
EXTRAS := charts,korean,parquet,playground,ray
KERNEL := $(shell find kernel -name '*.h' -o -name '*.cpp')
FOR_TESTS := .venv/tomak.stamp .venv/test.stamp .venv/extras.stamp

.PHONY: demo setup test test-all test-sanitized test-threads test-load test-neon test-arm64 test-install
.PHONY: test-free-threaded test-lowest fuzz lint format clean

demo: .venv/tomak.stamp
	$(BIN)/python tools/demo.py

setup: $(FOR_TESTS) .venv/lint.stamp

test: $(FOR_TESTS)
	$(BIN)/pytest -q -n $(JOBS) --dist worksteal

test-all: $(FOR_TESTS) .venv/xgrammar.stamp
	$(BIN)/pytest -q -n $(JOBS) --dist loadfile -m "$(SUITE)"

test-sanitized: $(FOR_TESTS)
	TOMAK_SEEDS=60 tools/sanitize.sh address tests/kernel tests/fuzz tests/parity/test_random_pipelines.py

test-threads: $(FOR_TESTS)
	tools/sanitize.sh thread tests/kernel/test_threads_in_the_kernel.py tests/kernel/test_decode_batch.py \
		tests/engine/test_sharing_a_tokenizer.py

test-free-threaded:
	PYTHON=$(PYTHON) tools/free_threaded.sh

test-load: $(FOR_TESTS)
	TOMAK_LOAD_SECONDS=60 $(BIN)/pytest -q -s tests/limits/test_load.py

test-neon:
	mkdir -p build
	aarch64-linux-gnu-g++ -std=c++20 -Wall -Wextra -Werror -fsyntax-only -Ikernel $(filter-out kernel/bindings/%,$(filter %.cpp,$(KERNEL)))
	aarch64-linux-gnu-g++ -std=c++20 -O2 -static -Ikernel tests/kernel/simd_check.cpp kernel/base/simd.cpp -o build/simd_check
	qemu-aarch64 build/simd_check

test-arm64: .venv/build.stamp
	TOMAK_SEEDS=20 tools/arm64.sh tests/kernel/test_kernel_paths.py tests/parity/test_random_pipelines.py

test-install:
	$(PYTHON) tools/check_install.py $(PYTHONS)

test-lowest: .venv/lowest.stamp
	PYTHON=$(PYTHON) tools/lowest.sh

fuzz: $(FOR_TESTS) .venv/fuzz.stamp
	$(BIN)/python tests/fuzz/fuzz.py $(TARGETS) --seconds $(SECONDS_EACH)

lint: .venv/tomak.stamp .venv/extras.stamp .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/check_private_names.py src/tomak
	@$(BIN)/clang-format --dry-run --Werror $(KERNEL)

format: .venv/lint.stamp
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	@$(BIN)/clang-format -i $(KERNEL)

clean:
	rm -rf .venv build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.stamp: requirements/%.txt | $(BIN)/python
	$(BIN)/pip install -q -r $<
	touch $@

.venv/tomak.stamp: $(KERNEL) CMakeLists.txt pyproject.toml .venv/build.stamp
	@echo "Building the kernel, which takes a minute or two the first time."
	$(BIN)/pip install -q --no-build-isolation --config-settings=build-dir=build/editable -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/xgrammar.stamp: .venv/heavy.stamp
	$(BIN)/pip install -q --no-deps xgrammar==0.2.9
	touch $@

# This names the installed tomak, so that an extra that ships as source is built with the tools that it asks for.
.venv/extras.stamp: pyproject.toml | .venv/tomak.stamp
	$(BIN)/pip install -q 'tomak[$(EXTRAS)]'
	touch $@
