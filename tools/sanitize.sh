#!/usr/bin/env bash
# Runs tests against a kernel built with sanitizers: tools/sanitize.sh address|thread [pytest arguments]
# With no tests it only builds, in build/KIND-COMPILER. The installed kernel is left alone.
# It needs Linux, GCC or Clang (set CXX), and the environment that `make test` sets up.
set -euo pipefail
kind=${1:-} compiler=${CXX:-g++}
python=${PYTHON:-$PWD/.venv/bin/python}
build=$PWD/build/$kind-$(basename "$compiler")
case $kind in
    address) flags="-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS" runtime=asan ;;
    thread)
        flags="-fsanitize=thread" runtime=tsan
        export TOMAK_ROUNDS=${TOMAK_ROUNDS:-1}
        ;;
    *) echo "usage: $0 address|thread [pytest arguments]" >&2 && exit 2 ;;
esac
shift
library=lib$runtime.so
if [[ $("$compiler" --version) == *clang* ]]; then
    library=libclang_rt.$runtime-$(uname -m).so
    # The fuzzer uses this build too. It needs counters, and its runtime lacks two of the checks.
    # With the macro, which only GCC sets, large tables come from malloc and so are watched.
    [[ $kind == thread ]] || flags+=" -fsanitize=fuzzer-no-link -fno-sanitize=vptr,function -D__SANITIZE_ADDRESS__"
fi
PATH=$(dirname "$python"):$PATH
cmake -S . -B "$build" -G Ninja -DPython_EXECUTABLE="$python" -DCMAKE_BUILD_TYPE=Sanitize \
    -DCMAKE_CXX_COMPILER="$compiler" -DCMAKE_CXX_FLAGS="-O1 -g1 $flags" -DCMAKE_CXX_SCAN_FOR_MODULES=OFF > /dev/null
cmake --build "$build" > "$build/log" || { cat "$build/log" && exit 1; }
(($#)) || exit 0
# ThreadSanitizer cannot follow a forked child that starts threads.
[[ $kind == address ]] || set -- -k "not forked_in_mid_batch" "$@"

# libstdc++ must be loaded before the first exception is intercepted. Python itself leaks by design, and its own
# allocator would hide a read past the end of a short string. ThreadSanitizer watches only the parent of a fork.
LD_PRELOAD="$("$compiler" -print-file-name="$library") $("$compiler" -print-file-name=libstdc++.so)" \
    PYTHONMALLOC=${PYTHONMALLOC:-malloc} UBSAN_OPTIONS=print_stacktrace=1 \
    ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1:${ASAN_OPTIONS:-}" \
    TSAN_OPTIONS="halt_on_error=1 die_after_fork=0 ${TSAN_OPTIONS:-}" \
    "$python" - "$build" -q --capture=sys "$@" <<'PYTHON'
import importlib.machinery
import importlib.util
import os
import sys

import pytest

import tomak

del os.environ["LD_PRELOAD"]  # programs that the tests start have the installed kernel
assert "tomak._kernel" not in sys.modules, "importing tomak has loaded the installed kernel"
spec = importlib.machinery.PathFinder.find_spec("tomak._kernel", [sys.argv[1]])
tomak._kernel = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(tomak._kernel)
sys.exit(pytest.main(sys.argv[2:]))
PYTHON
