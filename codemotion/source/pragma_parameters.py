"""libretro's `#pragma parameter NAME "label" default low high [step]` lines."""

import re
from typing import NamedTuple

from codemotion.source.numbers import LARGEST_FLOAT

_NUMBER = r"[ \t]*([-+]?(?>\d+\.?\d*|\.\d+)(?>[eE][-+]?\d+)?)(f?)"
_LINE = re.compile(
    rf'^([ \t]*#[ \t]*pragma[ \t]+parameter)[ \t]+(\w+)[ \t]+"([^"\n]*)"'
    rf"{_NUMBER * 3}(?:{_NUMBER})?",
    re.MULTILINE,
)
_LONGEST_LABEL = 63  # bytes


class PragmaParameter(NamedTuple):
    name: str
    label: str
    default: float  # it may lie outside the range
    low: float
    high: float
    step: float | None
    # RetroArch reads a line with `sscanf`, even in a comment. It passes over one that is indented,
    # has an empty or long label, or writes `1.0f`, and then leaves the uniform at 0.
    is_read: bool


def pragma_parameters(text: str) -> list[PragmaParameter]:
    """In the order of the text, where a name may come more than once."""
    found = []
    for start, name, label, *words in _LINE.findall(text):
        numbers, suffixes = [float(word) for word in words[::2] if word], words[1::2]
        is_read = (
            start == "#pragma parameter"
            and 0 < len(label.encode("utf-8", "replace")) <= _LONGEST_LABEL
            and not any(suffixes[:2])
        )
        default, low, high, *step = numbers
        if max(map(abs, numbers)) <= LARGEST_FLOAT:
            found.append(
                PragmaParameter(name, label, default, low, high, next(iter(step), None), is_read)
            )
    return found
