"""Times the loading of GGUF or Tekken files, up to the first ids: `python benchmarks/gguf_load.py FILE...`."""

import subprocess
import sys
from pathlib import Path

from measuring import figure, table

# Each load has a process of its own, so that nothing is cached.
_LOAD = """
import sys, time, tomak
start = time.perf_counter()
tokenizer = tomak.load(sys.argv[1])
tokenizer.encode("Hello world")
print(time.perf_counter() - start, tokenizer.get_vocab_size())
"""

if __name__ == "__main__":
    rows = []
    for path in sys.argv[1:]:
        runs = [subprocess.check_output([sys.executable, "-c", _LOAD, path]).split() for _ in range(3)]
        median = sorted(float(seconds) for seconds, _ in runs)[1]
        rows.append([Path(path).stem, f"{int(runs[0][1]):,}", f"{figure(median * 1e3)} ms"])
    print(table(["Vocabulary", "Tokens", "Time"], rows))
