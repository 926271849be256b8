PYTHON ?= python3
BIN := .venv/bin
KERNEL := CMakeLists.txt pyproject.toml $(shell find kernel -type f)
EXTRAS := charts,korean,parquet,playground,ray
SUITE ?= heavy or not heavy

.PHONY: demo test test-all test-sanitized test-neon lint format clean

demo: .venv/tomak.stamp
	$(BIN)/python tools/demo.py

test: .venv/tomak.stamp .venv/test.stamp .venv/extras.stamp
	$(BIN)/pytest -q

test-all: .venv/tomak.stamp .venv/test.stamp .venv/extras.stamp .venv/heavy.stamp
	$(BIN)/pytest -q -m "$(SUITE)"

lint: .venv/tomak.stamp .venv/extras.stamp .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(shell find kernel -name '*.h' -o -name '*.cpp')

format: .venv/lint.stamp
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(shell find kernel -name '*.h' -o -name '*.cpp')

clean:
	rm -rf .venv build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.stamp: requirements/%.txt | $(BIN)/python
	$(BIN)/pip install -q -r $<
	touch $@

.venv/tomak.stamp: $(KERNEL) .venv/build.stamp
	$(BIN)/pip install -q --no-build-isolation --config-settings=build-dir=build/editable -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/extras.stamp: pyproject.toml | .venv/tomak.stamp
	$(BIN)/pip install -q --no-build-isolation --config-settings=build-dir=build/editable -e '.[$(EXTRAS)]'
	touch $@

test-sanitized: .venv/tomak.stamp .venv/test.stamp
	TOMAK_SEEDS=60 tools/sanitize.sh address tests/kernel tests/test_random_pipelines.py

test-neon:
	mkdir -p build
	aarch64-linux-gnu-g++ -std=c++20 -Wall -Wextra -Werror -fsyntax-only kernel/*.cpp
	aarch64-linux-gnu-g++ -std=c++20 -O2 -static tests/kernel/simd_check.cpp kernel/simd.cpp -o build/simd_check
	qemu-aarch64 build/simd_check
