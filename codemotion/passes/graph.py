"""A graph of passes, as plain data.

Passes refer to one another by name. A graph replaces each "previous pass" with that pass's name
when it is made, so inserting, deleting or moving a pass never changes what the others read.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from codemotion import languages
from codemotion.ir.promises import OptionError
from codemotion.source import Source
from codemotion.source.numbers import LARGEST_FLOAT
from codemotion.source.pragma_parameters import PragmaParameter, pragma_parameters
from codemotion.source.wording import did_you_mean, one_of

INPUT, OUTPUT, PIXELS = "input", "output", "pixels"  # names that no pass may have
RETROARCH = "retroarch"
MAX_FRAMES_AGO = 64

Numbers = tuple[float, ...]
Lookup = Path | NDArray[Any]  # an image file, or pixels with the top row first
Choice = TypeVar("Choice", bound=StrEnum)

_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_SAMPLERS = re.compile(r"\buniform\s+(?:\w+\s+)?sampler2D\s+([\w\s,]+);")


class Format(StrEnum):
    """Of a render target. Each has four channels."""

    RGBA8 = "rgba8"
    SRGB = "srgb"
    HALF = "half"
    FLOAT = "float"


class Filtering(StrEnum):
    NEAREST = "nearest"
    LINEAR = "linear"
    UNSTATED = "unstated"  # a setting of the host decides; it is drawn as nearest


class Wrap(StrEnum):
    BORDER = "clamp_to_border"  # transparent black
    EDGE = "clamp_to_edge"
    REPEAT = "repeat"
    MIRROR = "mirrored_repeat"


@dataclass(frozen=True)
class Sampling:
    """What a sampler reads, and how."""

    source: str | None = None  # "input", a lookup texture or a pass; None for the previous pass
    _: KW_ONLY
    filter: Filtering | str = Filtering.LINEAR
    wrap: Wrap | str = Wrap.EDGE
    mipmaps: bool = False
    frames_ago: int = 0  # from 1 up, any pass may be read; before the first frame all is zero
    target: int = 0  # which of the pass's render targets

    def __post_init__(self) -> None:
        object.__setattr__(self, "filter", _choice(Filtering, self.filter, "filter"))
        object.__setattr__(self, "wrap", _choice(Wrap, self.wrap, "wrap mode"))
        _check_whole(self.frames_ago, "frames_ago", MAX_FRAMES_AGO)
        _check_whole(self.target, "target")


@dataclass(frozen=True)
class Scale:
    """A width or a height: `factor` times that of something else, rounded down."""

    factor: float = 1.0
    of: str | None = None  # "input", "output", "pixels" or a pass; None for the previous pass

    def __post_init__(self) -> None:
        if not isinstance(self.factor, Real) or not 0 < self.factor <= LARGEST_FLOAT:
            raise OptionError(f"a size must be a number above 0, not {self.factor!r}")


@dataclass(frozen=True, init=False)
class RenderPass:
    """A GLSL pair that is drawn over the whole of its render targets."""

    fragment: Source = field(repr=False)
    vertex: Source | None = field(repr=False)  # equal to `fragment` if one file holds both
    name: str
    size: tuple[Scale, Scale] | None  # in a graph, None only for a last pass that fills the output
    format: tuple[Format, ...]  # one for each render target
    samplers: Mapping[str, Sampling]
    uniforms: Mapping[str, Numbers]
    alias: str  # a further name under which a preset's later shaders find its result
    frame_count_mod: int  # `FrameCount` starts again after this many frames, unless it is 0

    def __init__(
        self,
        fragment: str | Path | Source,
        vertex: str | Path | Source | None = None,
        *,
        name: str = "",
        size: float | Scale | Sequence[int | Scale] | None = None,
        format: str | Sequence[str] = Format.RGBA8,
        samplers: Mapping[str, str | Sampling] | None = None,
        uniforms: Mapping[str, Any] | None = None,
        alias: str = "",
        frame_count_mod: int = 0,
    ) -> None:
        """A shader is its text or its `Path`. A size is a factor, or a width and a height."""
        source = _source(fragment, f"<{name or 'fragment'}>")
        partner = source if vertex == fragment else vertex and _source(vertex, "<vertex>")
        formats = [format] if isinstance(format, str) else format
        if not formats:
            raise OptionError("a pass needs at least one format")
        _check_whole(frame_count_mod, "frame_count_mod")
        vars(self).update(
            fragment=source,
            vertex=partner or None,
            name=name,
            size=None if size is None else _size(size),
            format=tuple(_choice(Format, each, "format") for each in formats),
            samplers={key: _sampling(each) for key, each in (samplers or {}).items()},
            uniforms=uniform_values(uniforms or {}),
            alias=alias,
            frame_count_mod=frame_count_mod,
        )

    @property
    def sources(self) -> tuple[Source, ...]:
        """Its one or two files."""
        return tuple(dict.fromkeys(filter(None, (self.vertex, self.fragment))))


@dataclass(frozen=True, init=False, eq=False)
class PassGraph:
    """Passes in the order in which they are drawn. The last one's targets are the result."""

    passes: tuple[RenderPass, ...]
    textures: Mapping[str, Lookup] = field(repr=False)
    values: Mapping[str, Numbers]  # of uniforms in every pass, above the pass's own
    host: str | None  # "retroarch" to compile, bind and pad as RetroArch does

    def __init__(
        self,
        passes: Iterable[RenderPass],
        *,
        textures: Mapping[str, Any] | None = None,
        values: Mapping[str, Any] | None = None,
        host: str | None = None,
    ) -> None:
        if host not in (None, RETROARCH):
            raise OptionError(f"a graph's host is '{RETROARCH}' or None, not {host!r}")
        vars(self).update(
            passes=_resolved(list(passes), is_users_own=host is None),
            textures={
                name: Path(each) if isinstance(each, str | os.PathLike) else np.asarray(each)
                for name, each in (textures or {}).items()
            },
            values=uniform_values(values or {}),
            host=host,
        )
        self._check_names()

    def __getitem__(self, name: str) -> RenderPass:
        return {each.name: each for each in self.passes}[name]

    @cached_property
    def parameters(self) -> dict[str, PragmaParameter]:
        """Those on `#pragma parameter` lines. Of two with one name, the later one holds."""
        texts = (source.text for each in self.passes for source in each.sources)
        found = (parameter for text in texts for parameter in pragma_parameters(text))
        return {each.name: each for each in found if each.is_read or self.host != RETROARCH}

    @property
    def alias_macros(self) -> list[str]:
        """Those that RetroArch defines in every pass of a preset."""
        aliases = (each.alias for each in self.passes if self.host == RETROARCH)
        return [f"{alias}_ALIAS" for alias in aliases if alias]

    def values_in(self, each: RenderPass) -> dict[str, Numbers]:
        """What the pass's uniforms are set to, apart from sizes and the frame count."""
        defaults = {name: (parameter.default,) for name, parameter in self.parameters.items()}
        return {**defaults, **each.uniforms, **self.values}

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with these uniforms set. A preset takes only its parameters."""
        known, constants = set(self.parameters), set[str]()
        if self.host != RETROARCH:
            for source in (source for each in self.passes for source in each.sources):
                constants |= (own := _constants(source))
                known |= words_in(source.text) - own
        for name, numbers in uniform_values(values).items():
            if name in constants - known:
                raise OptionError(f"'{name}' is a constant in the shaders, so it takes no value")
            if re.split(r"[.\[]", name)[0] not in known:
                listed = f"; they have {', '.join(self.parameters)}" * bool(self.parameters)
                hint = did_you_mean(name, known) or listed
                raise OptionError(f"the shaders have no parameter '{name}'{hint}")
            if name in self.parameters and numbers[1:]:
                raise OptionError(f"parameter '{name}' takes one number, not {len(numbers)}")
        return replace(self, values={**self.values, **values})

    def _check_names(self) -> None:
        names = [INPUT, OUTPUT, PIXELS, *self.textures, *(each.name for each in self.passes)]
        if taken := next((name for name in names if names.count(name) > 1), None):
            raise OptionError(f"the name '{taken}' is taken: give each pass and texture its own")
        targets = {each.name: len(each.format) for each in self.passes}
        earlier = [INPUT]
        for each in self.passes:
            for scale in each.size or ():
                if scale.of not in (choices := [OUTPUT, PIXELS, *earlier]):
                    raise OptionError(
                        f"pass '{each.name}' takes its size from '{scale.of}': "
                        f"choose {one_of(choices)}"
                    )
            for sampler, read in each.samplers.items():
                where = f"sampler '{sampler}' of pass '{each.name}' reads '{read.source}'"
                choices = [INPUT, *targets] if read.frames_ago else [*earlier, *self.textures]
                if read.source in targets and read.source not in choices:
                    raise OptionError(f"{where}, which is not drawn yet: give frames_ago=1")
                if read.source not in choices:
                    raise OptionError(f"{where}: choose {one_of(choices)}")
                if read.target >= targets.get(read.source or "", 1):
                    raise OptionError(f"{where}, which has no target {read.target}")
            earlier.append(each.name)


@lru_cache(maxsize=64)
def _constants(source: Source) -> frozenset[str]:
    """Such as baked parameters, for which a value would be ignored."""
    names = frozenset(re.findall(r"\bconst\b[\w\s]*?(\w+)\s*=", without_comments(source.text)))
    return names and names - languages.baking().words_near_uniform(source)


def check_graph(given: object) -> None:
    if not isinstance(given, PassGraph):
        kind = type(given).__name__
        raise OptionError(f"expected a PassGraph, such as a preset's .graph, not a {kind}")


@lru_cache(maxsize=64)
def words_in(text: str) -> frozenset[str]:
    """The identifiers of GLSL text, in every branch of its conditionals."""
    return frozenset(re.findall(r"[A-Za-z_]\w*", without_comments(text)))


def without_comments(text: str) -> str:
    return _COMMENT.sub(" ", text)


def uniform_values(values: Mapping[str, Any]) -> dict[str, Numbers]:
    checked = {}
    for name, value in values.items():
        numbers = np.asarray(value, dtype=object).ravel().tolist() or [value]
        if not all(isinstance(n, Real) and abs(float(n)) <= LARGEST_FLOAT for n in numbers):
            raise OptionError(f"'{name}' must be finite float32 numbers, not {value!r}")
        checked[name] = tuple(map(float, numbers))
    return checked


def _resolved(passes: list[RenderPass], is_users_own: bool) -> tuple[RenderPass, ...]:
    if not passes or not all(isinstance(each, RenderPass) for each in passes):
        raise OptionError("a graph is a list of at least one RenderPass")
    resolved: list[RenderPass] = []
    for number, each in enumerate(passes):
        previous = resolved[-1].name if resolved else INPUT
        size = each.size or (None if number == len(passes) - 1 else (Scale(), Scale()))
        samplers = dict(each.samplers)
        if is_users_own:
            _check_spelling(each, each.name or f"pass{number}")
            unbound = [name for name in used_samplers(each) if name not in samplers]
            if len(unbound) == 1:  # among several, a forgotten one should be an error
                samplers[unbound[0]] = Sampling()
        resolved.append(
            replace(
                each,
                name=each.name or f"pass{number}",
                size=size and (_of(size[0], previous), _of(size[1], previous)),
                samplers={k: replace(v, source=v.source or previous) for k, v in samplers.items()},
            )
        )
    return tuple(resolved)


def _check_spelling(each: RenderPass, name: str) -> None:
    """A misspelled name would otherwise leave its uniform with a default, unnoticed."""
    words = frozenset[str]().union(*(words_in(source.text) for source in each.sources))
    for key in (*each.samplers, *each.uniforms) if "include" not in words else ():
        if re.split(r"[.\[]", key)[0] not in words:
            raise OptionError(f"pass '{name}' has no uniform '{key}'{did_you_mean(key, words)}")


def _of(scale: Scale, previous: str) -> Scale:
    return replace(scale, of=scale.of or previous)


def used_samplers(each: RenderPass) -> list[str]:
    """Those that are declared, and named somewhere else."""
    code = _COMMENT.sub(" ", "\n".join(source.text for source in each.sources))
    declared = dict.fromkeys(re.findall(r"\w+", " ".join(_SAMPLERS.findall(code))))
    return [name for name in declared if name in words_in(_SAMPLERS.sub(" ", code))]


def _source(given: object, name: str) -> Source:
    if isinstance(given, os.PathLike):
        return Source.from_bytes(Path(given).read_bytes(), os.fspath(given))
    if not isinstance(given, str | Source):
        raise OptionError(f"give a shader's text or its Path, not a {type(given).__name__}")
    if isinstance(given, str) and re.fullmatch(r"[^\n;{]+\.\w+", given):
        raise OptionError(f"a string is a shader's text; for a file, give Path({given!r})")
    return Source(given, name) if isinstance(given, str) else given


def _size(size: Any) -> tuple[Scale, Scale]:
    if not isinstance(size, Sequence):
        both = size if isinstance(size, Scale) else Scale(size)
        return both, both
    if len(size) != 2 or not all(isinstance(each, Scale | Integral) for each in size):
        raise OptionError(f"a size is a factor, or two whole numbers or Scales, not {size!r}")
    width, height = (each if isinstance(each, Scale) else Scale(each, PIXELS) for each in size)
    return width, height


def _sampling(given: object) -> Sampling:
    if not isinstance(given, str | Sampling):
        raise OptionError(f"a sampler takes a name or a Sampling, not a {type(given).__name__}")
    return Sampling(given) if isinstance(given, str) else given


def _choice(choices: type[Choice], given: str, what: str) -> Choice:
    if given not in list(choices):
        raise OptionError(f"unknown {what} {given!r}: choose {one_of(list(choices))}")
    return choices(given)


def _check_whole(number: object, what: str, most: int = 2**32 - 1) -> None:
    if not isinstance(number, Integral) or not 0 <= int(number) <= most:
        raise OptionError(f"{what} must be a whole number from 0 to {most}, not {number!r}")
