#!/usr/bin/env bash
# `make test-free-threaded`: the threading tests on a free-threaded Python, in an environment of their own.
# Arguments replace those tests.
set -euo pipefail
cd "$(dirname "$0")/.."

# The last of these checks that the GIL stayed off.
threading=(
    tests/kernel/test_{threads_in_the_kernel,what_is_kept}.py tests/limits/test_load.py
    tests/engine/test_{meanwhile,thread_count,sharing_a_tokenizer,without_the_gil}.py
)
python=${PYTHON:-python3.14t} folder=build/free-threaded
if ! "$python" -c 'import sys; sys.exit(getattr(sys, "_is_gil_enabled", lambda: True)())'; then
    echo "This needs a free-threaded Python, as in: make test-free-threaded PYTHON=python3.14t" >&2 && exit 2
fi

"$python" -m venv $folder/venv
PATH=$PWD/$folder/venv/bin:$PATH
# These tests do without transformers, since safetensors 0.8, which it needs, has no free-threaded wheel.
pip install -q -r requirements/build.txt -r <(grep -v '^transformers' requirements/test.txt)
pip install -q --no-build-isolation -C build-dir=$folder/kernel -C cmake.define.TOMAK_WERROR=ON -e .

export TOMAK_ROUNDS=${TOMAK_ROUNDS:-1} TOMAK_STRESS_SECONDS=${TOMAK_STRESS_SECONDS:-3}
pytest -q "${@:-${threading[@]}}"
