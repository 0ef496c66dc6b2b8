"""The packages from npm that `make setup` puts beside the virtual environment's own."""

import sys
from pathlib import Path

from tests.support.driver import unavailable

NODE_MODULES = Path(sys.prefix, "node_modules")


def package(name):
    if not (NODE_MODULES / name).is_dir():
        unavailable(f"{name} is not installed; run 'make setup'")
    return NODE_MODULES / name
