"""A screen for tests that open a window."""

import shutil
import subprocess
from contextlib import contextmanager

from tests.support.driver import unavailable


@contextmanager
def virtual_display(size="1100x600"):
    """Gives a value for DISPLAY."""
    if not shutil.which("Xvfb"):
        unavailable("Xvfb is not on PATH")
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp"]
    screen = ["-screen", "0", f"{size}x24"]
    with subprocess.Popen([*command, *screen], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()
