"""Shows whether a call was answered by the kernel or by Python."""

import sys
from contextlib import contextmanager


@contextmanager
def python_calls():
    """Gives the list of tomak's Python functions that run within the block, each as `module.function`."""
    names = []

    def note(frame, event, _):
        if event == "call" and (module := frame.f_globals.get("__name__", "")).startswith("tomak."):
            names.append(f"{module}.{frame.f_code.co_name}")

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        yield names
    finally:
        sys.setprofile(before)
