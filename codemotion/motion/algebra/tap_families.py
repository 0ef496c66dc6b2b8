"""Finds the taps that lie along one line, so that each can be computed from another.

For example, `uv - texel`, `uv` and `uv + 2 * texel` have the anchor `uv` and the stride `texel`.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from codemotion.ir.graph import Values
from codemotion.motion.algebra.polynomials import (
    Algebra,
    Polynomial,
    difference,
    key_of,
    ratio,
    scaled,
    sorted_terms,
    varying_atom,
)


@dataclass(frozen=True, eq=False)
class TapFamily:
    """Taps that differ from the anchor by literal multiples of one uniform stride."""

    anchor: Values
    stride: Values
    _origins: tuple[Polynomial, ...]
    _strides: tuple[Polynomial, ...]

    @property
    def has_unit_stride(self) -> bool:
        return all(value.equals(1) for value in self.stride)

    def multiples(self, values: Values, algebra: Algebra) -> tuple[float, ...] | None:
        found = []
        for value, origin, stride in zip(values, self._origins, self._strides, strict=True):
            multiple = ratio(difference(algebra.polynomial(value), origin), stride)
            if multiple is None:
                return None
            found.append(multiple)
        return tuple(found)


def varying_key(values: Values, algebra: Algebra) -> Hashable:
    """Equal for vectors that differ by something uniform."""
    polynomials = map(algebra.polynomial, values)
    return tuple(key_of({m: c for m, c in p.items() if varying_atom(m)}) for p in polynomials)


def find_families(taps: Sequence[Values], algebra: Algebra) -> dict[Hashable, TapFamily]:
    """The families among `taps`, by `varying_key`."""
    groups: dict[Hashable, list[Values]] = {}
    for tap in dict.fromkeys(taps):
        groups.setdefault(varying_key(tap, algebra), []).append(tap)
    families = {key: _family(members, algebra) for key, members in groups.items() if members[1:]}
    return {key: family for key, family in families.items() if family}


def _family(members: list[Values], algebra: Algebra) -> TapFamily | None:
    anchor = min(members, key=lambda tap: sum(len(algebra.polynomial(value)) for value in tap))
    origins = tuple(map(algebra.polynomial, anchor))
    strides: list[Polynomial] = []
    for lane, origin in enumerate(origins):
        offsets = (difference(algebra.polynomial(member[lane]), origin) for member in members)
        offset = next(filter(None, offsets), {})
        strides.append(scaled(offset, 1 / sorted_terms(offset)[0][1]) if offset else {})
    filler = next(filter(None, strides), {})
    stride = tuple(algebra.build(lane or filler) for lane in strides)
    # A multiple of zero must give zero.
    usable = filler and all(value.finite and value.uniform for value in stride)
    return TapFamily(anchor, stride, origins, tuple(strides)) if usable else None
