"""Fuzzes tomak with coverage guidance, on a kernel built with AddressSanitizer and UBSan.

It needs Linux, Clang and atheris. The inputs found so far, the logs and the findings are kept in
build/fuzz, and each run goes on from the last. Once a finding is fixed, move its input to
tests/fuzz/regressions/TARGET, where the test suite replays it.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).absolute().parent
ROOT = HERE.parent.parent
BUILD = ROOT / "build" / "fuzz"
MOST_STARTS = 5
COMPILER = os.environ.get("CXX", "clang++")
KERNEL = ROOT / "build" / f"address-{Path(COMPILER).name}"
sys.path[:0] = [str(HERE.parent)]

from fuzz_process import PROGRESS  # noqa: E402
from fuzz_targets import TARGETS  # noqa: E402


def build_kernel():
    environment = os.environ | {"CXX": COMPILER, "PYTHON": sys.executable}
    if subprocess.run([ROOT / "tools" / "sanitize.sh", "address"], cwd=ROOT, env=environment).returncode:
        sys.exit("The kernel could not be built.")


def run_sanitized(name, *inputs, seconds=0, runs=0, kernel_only=False, log=None):
    import atheris

    # libFuzzer sees a mutator only if that is loaded along with it, and libstdc++ must be there before
    # the first exception is intercepted. Python itself leaks by design.
    mutator = importlib.util.find_spec("atheris.custom_mutator").origin
    environment = os.environ | {
        "LD_PRELOAD": f"{atheris.path()}/asan_with_fuzzer.so {mutator} libstdc++.so.6",
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0:quarantine_size_mb=16"
        ":max_uar_stack_size_log=16",  # each C++ exception sweeps these stacks
        "UBSAN_OPTIONS": "print_stacktrace=1",
        # Python's own allocator is much quicker, but hides a read past the end of a short string or list.
        "PYTHONMALLOC": "pymalloc" if TARGETS[name].guides and name != "decode" else "malloc",
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT / "src", HERE.parent])),
        "OPENBLAS_NUM_THREADS": "1",
        "ARROW_DEFAULT_MEMORY_POOL": "system",  # which the sanitizer watches
        "TOMAK_CACHE_MB": "1",  # so that caches fill up and start afresh
    }
    guides = "" if kernel_only else " ".join(TARGETS[name].guides)
    command = [sys.executable, HERE / "fuzz_process.py", KERNEL, BUILD / name, str(seconds), str(runs), guides, *inputs]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory:
        return subprocess.run(command, env=environment | {"TMPDIR": in_memory}, stdout=log, stderr=log).returncode


def fuzz(name, seconds, most_runs):
    """Returns the files that describe this run's findings. A process that dies is started again."""
    folder = BUILD / name
    for part in ("seeds", "findings"):
        shutil.rmtree(folder / part, ignore_errors=True)
    for part in ("seeds", "findings", "corpus"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[name].seeds()):
        (folder / "seeds" / str(number)).write_bytes(seed)

    spent, runs, accepted, edges = 0, 0, 0, []
    for _ in range(MOST_STARTS):
        (folder / "progress").write_bytes(bytes(PROGRESS.size))
        with (folder / "log").open("w") as log:
            left = {"seconds": seconds - spent, "runs": most_runs - runs}
            died = run_sanitized(name, folder / "corpus", folder / "seeds", log=log, **left)
        output, progress = (folder / "log").read_text(errors="replace"), (folder / "progress").read_bytes()
        edges += re.findall(r"^#\d+\s+(?:INITED|NEW|REDUCE|pulse)\s+cov: (\d+)", output, re.MULTILINE)
        count, good, elapsed, size = PROGRESS.unpack_from(progress)
        runs, accepted, spent = runs + count, accepted + good, spent + elapsed
        if died:
            (finding := folder / "findings" / f"died-{runs}").write_bytes(progress[PROGRESS.size :][:size])
            finding.with_suffix(".txt").write_text(output[-20_000:])
        if not died or "INITED" not in output or spent >= seconds or runs >= most_runs:
            break

    findings = sorted((folder / "findings").glob("*.txt"))
    coverage = f"edges {edges[0]} -> {edges[-1]}" if edges else "it failed to start"
    reached = f"{runs:,} inputs in {spent:.0f} s ({runs / (spent or 1):,.0f} a second)"
    reached += f", {accepted / runs:.1%} accepted" if accepted else ""
    print(f"{name}: {reached}, {coverage}, {len(findings)} findings", *findings, sep="\n  ", flush=True)
    return findings


def kernel_edges(name, *parts):
    """How many of the kernel's edges the inputs in these folders reach."""
    with (BUILD / name / "coverage").open("w+") as log:
        run_sanitized(name, *(BUILD / name / part for part in parts), kernel_only=True, log=log)
        log.seek(0)
        return re.search(r"INITED\s+cov: (\d+)", log.read())[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"any of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--seconds", type=float, default=300, help="of CPU time for each target, after its start")
    parser.add_argument("--runs", type=int, default=1_000_000, help="inputs for each target, if its time allows")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="only run this input, under the sanitizers")
    parser.add_argument("--coverage", action="store_true", help="only count the kernel's edges that were reached")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}")
    build_kernel()
    failed = False
    for name in options.targets or TARGETS:
        if options.replay:
            failed |= bool(run_sanitized(name, options.replay, kernel_only=True))
        elif options.coverage:
            print(f"{name}: seeds {kernel_edges(name, 'seeds')}, all inputs {kernel_edges(name, 'corpus', 'seeds')}")
        else:
            failed |= bool(fuzz(name, options.seconds, options.runs))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
