"""The process that fuzz.py starts under the sanitizers: KERNEL FOLDER SECONDS RUNS GUIDES INPUT..."""

import faulthandler
import importlib.machinery
import importlib.util
import mmap
import os
import random
import signal
import struct
import sys
import time
import traceback
import warnings
from pathlib import Path

# The inputs so far, how many were accepted, their seconds, and the size of the current one, which follows.
PROGRESS = struct.Struct("QQdQ")
HANG = 30  # seconds of CPU time for one input. The clock on the wall would make a busy machine look like a hang.
LIMITS = ["-timeout=86400", "-rss_limit_mb=3000", "-malloc_limit_mb=1000", "-len_control=0", "-report_slow_units=86400"]


def load_kernel(folder):
    import tomak

    spec = importlib.machinery.PathFinder.find_spec("tomak._kernel", [str(folder)])
    tomak._kernel = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(tomak._kernel)


def record(error, data, findings):
    """Keeps the shortest input for each place that raises, so that fuzzing can go on to other faults."""
    place = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name != "same"][-1]
    path = findings / f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        path.with_suffix(".txt").write_text("".join(traceback.format_exception(error)), errors="backslashreplace")


def fuzz(target, folder, seconds, most_runs, inputs):
    import atheris

    known = sum(len(os.listdir(part)) for part in inputs if os.path.isdir(part))
    runs, accepted, began = 0, 0, time.process_time()
    valid = [None] * 64  # accepted inputs, by their lengths so that no one kind takes over
    # For fuzz.py, even if this process dies. Writing a file would cost more than most inputs do.
    with (folder / "progress").open("w+b") as file:
        file.truncate(PROGRESS.size + target.longest)
        progress = mmap.mmap(file.fileno(), 0)

    def run(data):
        nonlocal runs, accepted, began
        now = time.process_time()
        if (runs := runs + 1) <= known:  # the time starts when the inputs of earlier runs are through
            began = now
        elif seconds and now > began + seconds:
            os._exit(0)
        if seconds:
            progress[: PROGRESS.size + len(data)] = PROGRESS.pack(runs, accepted, now - began, len(data)) + data
        signal.setitimer(signal.ITIMER_PROF, HANG)
        try:
            if target.run(data):
                accepted += 1
                valid[len(data) % len(valid)] = data
        except Exception as error:
            if not seconds:
                raise
            record(error, data, folder / "findings")

    def mutate(data, most, seed):
        return target.mutate(data, random.Random(seed), lambda part: atheris.Mutate(part, len(part) + 32))[:most]

    def mutate_valid(data, most, seed):
        """Most of what libFuzzer keeps is refused, each in its own way, and few mutations of that get any further."""
        return atheris.Mutate((seed & 1 and valid[seed // 2 % len(valid)]) or data, most)

    faulthandler.register(signal.SIGPROF, chain=True)  # shows where it hangs, and then dies of the signal
    options = [f"-max_len={target.longest}", f"-artifact_prefix={folder}/", f"-runs={most_runs}"]
    if target.words:
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words)
        (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
        options.append(f"-dict={folder}/words")
    mutator, depth = (mutate, 3) if target.mutate else (mutate_valid, 1)
    atheris.Setup([sys.argv[0], *LIMITS, *options, f"-mutate_depth={depth}", *inputs], run, custom_mutator=mutator)
    atheris.Fuzz()


def modules_outside(guides):
    """atheris includes only whole packages, but excludes single modules."""
    source = Path(sys.modules["tomak"].__file__).parent
    names = (".".join(path.relative_to(source.parent).with_suffix("").parts) for path in source.rglob("*.py"))
    return [name.removesuffix(".__init__") for name in names if not name.removeprefix("tomak.").startswith(guides)]


def main(kernel, folder, seconds, runs, guides, *inputs):
    import atheris

    del os.environ["LD_PRELOAD"]  # the program that puts names to a report's addresses cannot load those libraries
    load_kernel(kernel)
    with atheris.instrument_imports(include=["tomak"], exclude=modules_outside(tuple(guides.split()))):
        from fuzz_targets import TARGETS

        from tomak._text.regex import pattern

        warnings.simplefilter("ignore")
        pattern.BACKTRACKING_SECONDS = 0.2
        fuzz(TARGETS[Path(folder).name], Path(folder), float(seconds), int(runs), inputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
