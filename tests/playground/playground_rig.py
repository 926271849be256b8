"""A real `tomak playground` process, and a real Chromium to visit it."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

# Without these, Chromium contacts Google's servers at every start.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def running(*sources):
    """Yields the page's address, and at the end checks that Ctrl+C stops the server without a word."""
    options = [word for source in sources for word in ("-t", str(source))]
    command = [sys.executable, "-m", "tomak", "playground", "--no-browser", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (found := re.search(r"The playground is at (\S+)", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield found[1]
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=20)[1]
            assert process.returncode == 0
        finally:
            process.kill()


@contextmanager
def chromium():
    """The browser that TOMAK_CHROMIUM names, or one on PATH, or else Playwright's own."""
    from playwright.sync_api import sync_playwright

    path = os.environ.get("TOMAK_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser
