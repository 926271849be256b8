#!/usr/bin/env bash
# Runs tests against a kernel built with sanitizers: tools/sanitize.sh address|thread [pytest arguments]
# It needs Linux, GCC, and the environment that `make test` sets up.
set -euo pipefail
kind=$1
shift
python=${PYTHON:-$PWD/.venv/bin/python}
build=$PWD/build/$kind
case $kind in
    address) flags="-fsanitize=address,undefined -fno-sanitize-recover=all" runtime=libasan.so ;;
    thread)
        flags="-fsanitize=thread" runtime=libtsan.so
        export TOMAK_ROUNDS=${TOMAK_ROUNDS:-1}
        set -- -k "not fork" "$@" # ThreadSanitizer cannot follow a forked child that starts threads
        ;;
    *) echo "usage: $0 address|thread [pytest arguments]" >&2 && exit 2 ;;
esac
PATH=$(dirname "$python"):$PATH
cmake -S . -B "$build" -G Ninja -DPython_EXECUTABLE="$python" -DCMAKE_BUILD_TYPE=Sanitize \
    -DCMAKE_CXX_FLAGS="-O1 -g1 $flags" > /dev/null
cmake --build "$build" > "$build/log" || { cat "$build/log" && exit 1; }

# libstdc++ must be loaded before the first exception is intercepted. Python itself leaks by design.
LD_PRELOAD="$(g++ -print-file-name=$runtime) $(g++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 TSAN_OPTIONS="halt_on_error=1 ${TSAN_OPTIONS:-}" \
    "$python" - "$build" -q --capture=sys "$@" <<'PYTHON'
import importlib.machinery
import importlib.util
import sys

import pytest

import tomak

spec = importlib.machinery.PathFinder.find_spec("tomak._kernel", [sys.argv[1]])
tomak._kernel = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(tomak._kernel)
sys.exit(pytest.main(sys.argv[2:]))
PYTHON
