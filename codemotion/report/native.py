"""A chip's own counts, for people and for JSON."""

from typing import Any, NamedTuple

from codemotion.native import NativeChange, NativeCounts

_ORDER = (
    "instructions",
    "bundles",
    "tuples",
    "lookups",
    "cycles",
    "registers",
    "spills",
    "threads",
)


class NativeRow(NamedTuple):
    name: str
    before: float | str
    after: float | str


def native_rows(change: NativeChange) -> list[NativeRow]:
    """Each count that the compiler gives. A side that it refused has dashes."""
    old, new = map(_flat, change)
    return [NativeRow(name, old.get(name, "-"), new.get(name, "-")) for name in old or new]


def native_line(counts: NativeCounts) -> str:
    return ", ".join(
        f"{amount} {name.removesuffix('s' * (amount == 1))}"
        for name, amount in _flat(counts).items()
    )


def native_fields(counts: NativeCounts) -> dict[str, Any]:
    return {
        "unit": counts.unit,
        "cost": None if counts.refused else counts.cost,
        "fragment": counts.fragment,
        "vertex": counts.vertex,
        "refused": counts.refused or None,
        "compiler_failed": counts.compiler_failed,
    }


def _flat(counts: NativeCounts) -> dict[str, float]:
    vertex = {
        f"vertex {n}": counts.vertex[n] for n in ("instructions", "spills") if n in counts.vertex
    }
    return {name: counts.fragment[name] for name in _ORDER if name in counts.fragment} | vertex
