"""Checks a caller's options, once, and puts them in the form that the passes take."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import index

from codemotion.hosts import Host, load_host, spelled_macros
from codemotion.ir.promises import Assumptions, OptionError, Promise
from codemotion.languages import Preprocessing
from codemotion.source.numbers import LARGEST_FLOAT, to_float32
from codemotion.targets import Target, TargetError, load_target

TargetName = str | os.PathLike[str] | Target | None
HostName = str | os.PathLike[str] | None
Constants = Mapping[str, float | Sequence[float]]


@dataclass(frozen=True)
class Options:
    target: Target | None = None  # None for the language's own default
    assumptions: Assumptions = field(default_factory=Assumptions)
    native: bool = False
    # Those of `-D`. A pair's programs know theirs, but a graph's passes are read afresh.
    open_macros: frozenset[str] = field(default=frozenset(), compare=False)


def make_options(
    *,
    target: TargetName = None,
    assume: str | Iterable[str] = (),
    texture_size: Sequence[int] | None = None,
    texel_size: str | None = None,
    texel_step: str | None = None,
    constants: Constants | None = None,
    native: bool = False,
    host: HostName = None,
) -> Options:
    profile = _profile(host).assumptions
    promises = set(map(_promise, [assume] if isinstance(assume, str) else assume or ()))
    promises |= profile.promises
    if Promise.NEW_VERTEX_PROGRAM in promises:
        promises.add(Promise.EXCLUSIVE_PAIR)
    if promises >= {Promise.NEAREST_FILTERING, Promise.LINEAR_FILTERING}:
        raise OptionError("give only one of nearest-filtering and linear-filtering")
    if sum(scale is not None for scale in (texture_size, texel_size, texel_step)) > 1:
        raise OptionError("give only one of a texture size, a texel size and a texel step")
    assumptions = replace(
        profile,
        promises=frozenset(promises),
        constants={name: _vector(name, value) for name, value in (constants or {}).items()},
        texture_size=None if texture_size is None else _size(texture_size),
        texel_size=texel_size,
        texel_step=texel_step,
    )
    if not isinstance(target, str | os.PathLike | Target | None):
        raise OptionError(f"a target is a name or a path, not {target!r}")
    try:
        is_loaded = target is None or isinstance(target, Target)
        return Options(target if is_loaded else load_target(target), assumptions, native)  # type: ignore[arg-type]
    except TargetError as error:
        raise OptionError(str(error)) from None


def with_profile(options: Options, host: Host) -> Options:
    """For options that named no host."""
    given, profile = options.assumptions, host.assumptions
    stated = {name: value for name, value in vars(profile).items() if value}
    stated["promises"] = given.promises | profile.promises
    return replace(options, assumptions=replace(given, **stated))


def make_preprocessing(
    defines: Mapping[str, object] | None,
    include_dirs: Iterable[str | os.PathLike[str]],
    host: HostName = None,
) -> Preprocessing:
    folders = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else include_dirs
    profile = _profile(host)
    return Preprocessing(
        spelled_macros(defines or {}),
        tuple(os.fspath(folder) for folder in folders),
        profile.defines,
        profile.default_versions,
    )


def _profile(host: HostName) -> Host:
    if not isinstance(host, str | os.PathLike | None):
        raise OptionError(f"a host is a name or a path, not {host!r}")
    return Host() if host is None else load_host(host)


def _promise(name: str) -> Promise:
    try:
        return Promise(name)
    except ValueError:
        raise OptionError(f"unknown promise '{name}': choose from {', '.join(Promise)}") from None


def _size(size: Sequence[int]) -> tuple[int, int]:
    try:
        width, height = map(index, size)
    except (TypeError, ValueError):
        width = height = 0
    if min(width, height) < 1:
        raise OptionError(f"a texture size is a width and a height in texels, not {size!r}")
    return width, height


def _vector(name: str, value: float | Sequence[float]) -> tuple[float, ...]:
    try:
        lanes = [float(lane) for lane in (value if isinstance(value, Iterable) else [value])]
    except (TypeError, ValueError):
        lanes = [math.nan]
    if not 1 <= len(lanes) <= 4 or not all(abs(lane) <= LARGEST_FLOAT for lane in lanes):
        raise OptionError(f"constant '{name}' needs one to four finite numbers")
    # As in a shader: one number fills all four lanes, and a short vector ends in 0 and 1.
    lanes = lanes * 4 if len(lanes) == 1 else [*lanes, *(0, 0, 0, 1)[len(lanes) :]]
    return tuple(map(to_float32, lanes))
