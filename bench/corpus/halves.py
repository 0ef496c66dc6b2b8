"""Splits the real shaders into those that costs are fitted on and those that are held out."""

import re
import zlib
from pathlib import PurePosixPath


def is_fitted_on(name: str) -> bool:
    """By the first word of the file's name, so that `kawase0` and `kawase3` stay together."""
    word = re.match(r"\w[a-zA-Z]*", PurePosixPath(name).name)[0]
    return zlib.crc32(word.lower().encode()) % 2 == 0
