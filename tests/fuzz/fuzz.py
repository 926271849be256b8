"""Fuzzes tomak with coverage guidance, on a kernel built with AddressSanitizer and UBSan.

It needs Linux, Clang and atheris. The kernel, the inputs found so far, the logs and the findings are kept
in build/fuzz, and each run goes on from the last. Once a finding is fixed, move its input to
tests/fuzz/regressions/TARGET, where the test suite replays it.
"""

import argparse
import importlib.util
import os
import re
import resource
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

HERE = Path(__file__).absolute().parent
ROOT = HERE.parent.parent
BUILD = ROOT / "build" / "fuzz"
sys.path[:0] = [str(HERE.parent)]

from fuzz_targets import TARGETS  # noqa: E402

FLAGS = (
    "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined,fuzzer-no-link "
    "-fno-sanitize=vptr,function "  # atheris's runtime lacks these two
    "-fno-sanitize-recover=all"
)


def build_kernel():
    tools = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    options = {"Python_EXECUTABLE": sys.executable, "CMAKE_BUILD_TYPE": "Fuzz", "CMAKE_CXX_FLAGS": FLAGS}
    options["CMAKE_CXX_COMPILER"] = os.environ.get("CXX", "clang++")
    options["CMAKE_CXX_COMPILER_LAUNCHER"] = shutil.which("ccache") or ""
    configure = ["cmake", "-S", ROOT, "-B", BUILD / "kernel", "-G", "Ninja"]
    for command in (
        [*configure, *(f"-D{name}={value}" for name, value in options.items())],
        ["cmake", "--build", BUILD / "kernel", "-j", os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "1")],
    ):
        done = subprocess.run(command, env=tools, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stdout + done.stderr)


def run_sanitized(name, seconds, *inputs, kernel_only=False, log=None):
    import atheris

    # libFuzzer sees a mutator only if that is loaded along with it, and libstdc++ must be there before
    # the first exception is intercepted. Python itself leaks by design.
    mutator = importlib.util.find_spec("atheris.custom_mutator").origin
    environment = os.environ | {
        "LD_PRELOAD": f"{atheris.path()}/asan_with_fuzzer.so {mutator} libstdc++.so.6",
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0:quarantine_size_mb=64",
        "UBSAN_OPTIONS": "print_stacktrace=1",
        # Python's own allocator is much quicker, but hides a read past the end of a short string or list.
        "PYTHONMALLOC": "malloc" if name in ("encode", "decode") else "pymalloc",
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT / "src", HERE.parent])),
        "OPENBLAS_NUM_THREADS": "1",
        "ARROW_DEFAULT_MEMORY_POOL": "system",  # which the sanitizer watches
        "TOMAK_CACHE_MB": "1",  # so that caches fill up and start afresh
    }
    guides = "" if kernel_only else " ".join(TARGETS[name].guides)
    command = [sys.executable, HERE / "fuzz_process.py", BUILD, name, str(seconds), guides, *inputs]
    return subprocess.run(command, env=environment, stdout=log, stderr=log).returncode


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(name, seconds):
    """Returns the files that describe this run's findings. A process that dies is started again."""
    folder = BUILD / name
    for part in ("seeds", "findings"):
        shutil.rmtree(folder / part, ignore_errors=True)
    for part in ("seeds", "findings", "corpus"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[name].seeds()):
        (folder / "seeds" / str(number)).write_bytes(seed)

    left, runs, edges = seconds, 0, []
    while left > 0:
        began = cpu_of_children()
        with (folder / "log").open("w") as log:
            died = run_sanitized(name, left, folder / "corpus", folder / "seeds", log=log)
        output = (folder / "log").read_text(errors="replace")
        progress = re.findall(r"^#(\d+)\s+(?:INITED|NEW|REDUCE|pulse)\s+cov: (\d+)", output, re.MULTILINE)
        if started := "INITED" in output:
            runs, edges = runs + int(progress[-1][0]), edges + [count for _, count in progress]
        if died:
            finding = folder / "findings" / f"died-{left:.0f}"
            finding.with_suffix(".txt").write_text(output[-20_000:])
            if (folder / "current").exists():
                (folder / "current").replace(finding)
        left = left - (cpu_of_children() - began) if died and started else 0

    findings = sorted((folder / "findings").glob("*.txt"))
    coverage = f"edges {edges[0]} -> {edges[-1]}" if edges else "it failed to start"
    print(f"{name}: {runs:,} inputs or more, {coverage}, {len(findings)} findings", *findings, sep="\n  ", flush=True)
    return findings


def kernel_edges(name, *parts):
    """How many of the kernel's edges the inputs in these folders reach."""
    with (BUILD / name / "coverage").open("w+") as log:
        run_sanitized(name, 0, *(BUILD / name / part for part in parts), kernel_only=True, log=log)
        log.seek(0)
        return re.search(r"INITED\s+cov: (\d+)", log.read())[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"any of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--seconds", type=float, default=300, help="of CPU time for each target, after its start")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="only run this input, under the sanitizers")
    parser.add_argument("--coverage", action="store_true", help="only count the kernel's edges that were reached")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}")
    build_kernel()
    failed = False
    for name in options.targets or TARGETS:
        if options.replay:
            failed |= bool(run_sanitized(name, 0, options.replay, kernel_only=True))
        elif options.coverage:
            print(f"{name}: seeds {kernel_edges(name, 'seeds')}, all inputs {kernel_edges(name, 'corpus', 'seeds')}")
        else:
            failed |= bool(fuzz(name, options.seconds))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
