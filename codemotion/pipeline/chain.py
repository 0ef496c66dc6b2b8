"""Filters: chains of passes, made from Python functions."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from codemotion.pipeline.errors import PipelineError, finite_number
from codemotion.pipeline.passes import FormulaPass, Pass, halo_of
from codemotion.pipeline.tracing import trace


class _PictureHalo(NamedTuple):
    rows: int
    columns: int

    def times(self, count: int) -> "_PictureHalo":
        return _PictureHalo(self.rows * count, self.columns * count)


@dataclass(frozen=True, repr=False)
class Filter:
    """`a | b` is a, then b. Calling a filter with keywords gives a copy with those parameters."""

    name: str
    passes: tuple[Pass, ...]

    def __or__(self, following: "Filter") -> "Filter":
        if not isinstance(following, Filter):
            return NotImplemented
        if len({self.ndim, following.ndim} - {None}) > 1:
            raise PipelineError(
                f"{self.name} has {self.ndim} axes, but {following.name} has {following.ndim}"
            )
        return Filter(f"{self.name} | {following.name}", self.passes + following.passes)

    def __call__(self, /, *arrays: object, **values: float) -> "Filter":
        if arrays:
            raise PipelineError("give parameters by name, and arrays to device.run(filter, array)")
        known = {
            name for each in self.passes if isinstance(each, FormulaPass) for name in each.names
        }
        if unknown := sorted(values.keys() - known):
            names = ", ".join(sorted(known)) or "none"
            raise PipelineError(f"{self.name} has no parameter '{unknown[0]}'; it has {names}")
        bound = (p.bound(values) if isinstance(p, FormulaPass) else p for p in self.passes)
        return Filter(self.name, tuple(bound))

    def __repr__(self) -> str:
        return f"<Filter {self.name}>"

    @property
    def arrays(self) -> int:
        """How many inputs a run needs."""
        return max(each.arrays for each in self.passes)

    @property
    def fields(self) -> int:
        """How many of the inputs it changes, from the first on."""
        return max(each.fields for each in self.passes)

    @property
    def ndim(self) -> int | None:
        """How many axes its arrays have, besides channels. None if it suits any."""
        return next((each.ndim for each in self.passes if each.ndim), None)

    @property
    def halo(self) -> tuple[int, ...] | None:
        """How far one step reaches along each axis. None if a shader pair states no halo."""
        halo = halo_of(self.passes)
        if halo is None or self.ndim == 3:
            return halo
        return halo[2:] if self.ndim == 1 else _PictureHalo(*halo[1:])


def stencil(function: Callable[..., Any]) -> Filter:
    """Traces a function of neighbours, once. Use it as a decorator, or on a lambda.

    Plain arguments are input arrays. Those that are keyword-only, or have a default, are run-time
    parameters, which can change with no recompiling. If it returns n values, they replace its first
    n arrays.
    """
    name = getattr(function, "__name__", "stencil")
    arrays, defaults = 0, {}
    for each in inspect.signature(function).parameters.values():
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            raise PipelineError(f"{name} must name each of its arguments, and cannot take {each}")
        if each.default is not each.empty:
            defaults[each.name] = finite_number(each.default, f"parameter '{each.name}'")
        elif each.kind is each.KEYWORD_ONLY:
            defaults[each.name] = math.nan  # until it is bound
        else:
            arrays += 1
    if not arrays:
        raise PipelineError(f"{name} must take at least one array")

    def call(inputs: list[Any], parameters: list[Any]) -> Any:
        return function(*inputs, **dict(zip(defaults, parameters, strict=True)))

    traced = trace(call, arrays, tuple(defaults.values()))
    return Filter(name, (replace(traced, names=tuple(defaults)),))
