#!/usr/bin/env bash
# Cross-compiles the whole kernel for ARM64, and runs tests on it under an emulator: tools/arm64.sh [pytest arguments]
# It needs Debian's g++-aarch64-linux-gnu and qemu-user, micromamba, and the environment that `make test` sets up.
# Tests that start another Python cannot run this way.
set -euo pipefail
python=${PYTHON:-$PWD/.venv/bin/python}
build=$PWD/build/arm64
version=3.12

if [ ! -d "$build/packages" ]; then
    micromamba create --yes --quiet --prefix "$build/python" --platform linux-aarch64 --channel conda-forge \
        "python=$version" libstdcxx
    "$python" -m pip install --quiet --no-compile --target "$build/packages" --only-binary :all: \
        --python-version $version --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        huggingface_hub lazy_loader msgspec numpy protobuf regex pytest \
        $(grep -E '^(tokenizers|sentencepiece|tiktoken)==' requirements/test.txt)
fi

mkdir -p "$build/site"
cp -r src/tomak "$build/site"
nanobind=$(dirname "$("$python" -m nanobind --include_dir)")
kernel=$build/site/tomak/_kernel.cpython-${version/./}-aarch64-linux-gnu.so
if [ ! -f "$kernel" ] || [ -n "$(find kernel -newer "$kernel")" ]; then
    aarch64-linux-gnu-g++ -std=c++20 -O2 -DNDEBUG -ffp-contract=off -fno-strict-aliasing -fvisibility=hidden \
        -shared -fPIC -pthread -I"$build/python/include/python$version" -I"$nanobind/include" \
        -Ikernel -I"$nanobind/ext/robin_map/include" "$nanobind/src/nb_combined.cpp" $(find kernel -name '*.cpp') -o "$kernel"
fi

# The emulated Python is slow enough without compiling every module on every run.
PYTHONDONTWRITEBYTECODE='' PYTHONPATH=$build/site:$build/packages \
    qemu-aarch64 -L /usr/aarch64-linux-gnu "$build/python/bin/python" -m pytest -q "$@"
