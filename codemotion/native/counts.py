"""What a chip's compiler made of a pair, read from its shader-db messages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

_REPORT = re.compile(r"(\w+) shader: (\d+ inst\b.*)")
_FIGURE = re.compile(r"(\d[\d.]*)(?::\d+)? ([\w-]+)")  # of `3:5 spills:fills`, the spills
_LONGEST_COMPLAINT = 300
_FRAGMENT_STAGES = ("MESA_SHADER_FRAGMENT", "FRAG", "FS")
_OUR_NAMES = {
    "inst": "instructions",
    "bundles": "bundles",
    "tuples": "tuples",
    "tex": "lookups",
    **dict.fromkeys(("cycles", "estimated-cycles", "inst-and-stalls"), "cycles"),
    **dict.fromkeys(("registers", "max-temps", "temps", "full"), "registers"),
    **dict.fromkeys(("spills", "stp"), "spills"),
    **dict.fromkeys(("threads", "waves"), "threads"),
}

# Instructions, and whichever of bundles, tuples, lookups, cycles, registers, spills and threads
# the compiler gives.
StageCounts = Mapping[str, float]


@dataclass(frozen=True)
class NativeCounts:
    unit: str  # the fragment shader's count that stands for its cost
    fragment: StageCounts
    vertex: StageCounts  # of the largest variant, where a driver compiles several
    refused: str = ""  # why there are no counts
    compiler_failed: bool = False  # it crashed or hung, so the chip may yet take the pair

    def complaint(self, chip: str) -> str:
        return f"{'not counted' if self.compiler_failed else 'refused'} on {chip}: {self.refused}"

    @property
    def cost(self) -> float:
        return self.fragment.get(self.unit, 0)

    @property
    def spills(self) -> tuple[float, float]:
        return self.fragment.get("spills", 0), self.vertex.get("spills", 0)


class NativeChange(NamedTuple):
    """A pair before and after its rewrite, in the same build."""

    before: NativeCounts
    after: NativeCounts

    @property
    def breaks(self) -> bool:
        """Whether the rewrite stops compiling, or starts to spill."""
        spills = zip(self.before.spills, self.after.spills, strict=True)
        return bool(self.after.refused) or any(new and not old for old, new in spills)

    @property
    def is_harmless(self) -> bool:
        """The rewrite is worse in no way that the compiler shows."""
        old, new = self
        if old.refused or new.refused:
            return bool(old.refused)
        spills_more = any(a < b for a, b in zip(old.spills, new.spills, strict=True))
        loses_threads = new.fragment.get("threads", 0) < old.fragment.get("threads", 0)
        return new.cost <= old.cost and not (spills_more or loses_threads)

    @property
    def is_gain(self) -> bool:
        old, new = self
        if old.refused:
            return not (old.compiler_failed or new.refused)
        return self.is_harmless and new.cost < old.cost


def read_report(report: Mapping[str, Any], unit: str, has_vertex: bool) -> NativeCounts:
    """`report` is the worker's."""
    fragments: list[StageCounts] = []
    vertices: list[StageCounts] = []
    for match in filter(None, map(_REPORT.match, report["messages"])):
        figures = ((name, float(number)) for number, name in _FIGURE.findall(match[2]))
        counts = {_OUR_NAMES[name]: _plain(n) for name, n in figures if name in _OUR_NAMES}
        (fragments if match[1] in _FRAGMENT_STAGES else vertices).append(counts)
    # A driver swaps a stage that does not fit for a dummy, or just makes no report of it.
    complaint = report["error"] or (report["printed"] if "rror" in report["printed"] else "")
    if not complaint and not (fragments and (vertices or not has_vertex)):
        stage = "vertex" if fragments else "fragment"
        complaint = f"the compiler gave up on the {stage} shader. {report['printed']}"
    if complaint:
        return NativeCounts(unit, {}, {}, _first_words(complaint))
    largest = max(vertices, key=lambda counts: counts["instructions"], default={})
    return NativeCounts(unit, fragments[-1], largest)


def _first_words(log: str) -> str:
    """Later errors mostly follow from the first, and both stages may have the same one."""
    lines = [line.strip() for line in log.splitlines() if line.strip() and "warning:" not in line]
    return " ".join(list(dict.fromkeys(lines))[:2])[:_LONGEST_COMPLAINT].rstrip(".")


def _plain(number: float) -> float:
    return int(number) if number.is_integer() else round(number, 2)
