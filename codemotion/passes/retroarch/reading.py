"""Turns a `.glslp` into a graph of passes.

What RetroArch refuses is an error, and so is a value in which it would find no meaning. What it
reads in part, or replaces with a default and a message, is a warning.
"""

import errno
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from codemotion.passes.graph import (
    INPUT,
    OUTPUT,
    PIXELS,
    RETROARCH,
    Filtering,
    Format,
    PassGraph,
    RenderPass,
    Sampling,
    Scale,
    Wrap,
    words_in,
)
from codemotion.passes.retroarch.config_file import ConfigFile, ConfigLine, ConfigLoader, Load
from codemotion.passes.retroarch.sampler_names import offered_stems, used_samplers
from codemotion.source import Diagnostic, ShaderError, Source, Span
from codemotion.source.limits import check_file_length
from codemotion.source.numbers import LARGEST_FLOAT
from codemotion.source.wording import did_you_mean, one_of, quoted

MAX_PASSES = 26
MAX_TEXTURES = 8

_USUAL_NAMES = {"VERTEX", "FRAGMENT", "MVPMatrix", "VertexCoord", "TexCoord", "Texture"}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_SCALE_TYPES = {"source": None, "viewport": OUTPUT, "absolute": PIXELS}
_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
# As strtol with base 0 reads it, where a leading zero means octal.
_INTEGER = re.compile(r"\s*([-+]?)(?:0[xX]([\da-fA-F]{1,16})|(0[0-7]{0,20})|(\d{1,20}))", re.ASCII)


@dataclass(frozen=True, eq=False)
class Preset:
    """A preset's graph, and the text that it came from."""

    path: Path
    graph: PassGraph
    warnings: tuple[Diagnostic, ...]
    # The one that lists the passes, then those that override its values, the strongest last.
    configs: tuple[ConfigFile, ...] = field(repr=False)
    config_sources: tuple[Source, ...] = field(repr=False)  # those, and all that they include

    @property
    def files(self) -> list[Path]:
        """All that RetroArch opens for it: presets, then shaders, then lookup textures."""
        sources = (*self.config_sources, *(each.fragment for each in self.graph.passes))
        lookups = (each for each in self.graph.textures.values() if isinstance(each, Path))
        return list(dict.fromkeys([*(Path(each.name) for each in sources), *lookups]))


def read_preset(path: str | os.PathLike[str]) -> Preset:
    """Raises `ShaderError`, with the place, for a fault in the preset or a file that it lacks."""
    return load_preset(Path(path), _read_file)


def default_graph(shaders: Sequence[Source]) -> PassGraph | None:
    """That of a preset which lists only these shaders. None unless they use RetroArch's names."""
    if not all(words_in(each.text) >= _USUAL_NAMES for each in shaders):
        return None
    lines = [f"shaders = {len(shaders)}", *(f"shader{n} = {n}" for n in range(len(shaders)))]
    files = {str(number): each.to_bytes() for number, each in enumerate(shaders)}
    files["chain.glslp"] = "\n".join(lines).encode()
    graph = load_preset(Path("chain.glslp"), lambda path: files[path.name]).graph
    named = zip(graph.passes, shaders, strict=True)
    return replace(graph, passes=tuple(replace(p, fragment=s, vertex=s) for p, s in named))


def load_preset(path: Path, load: Load) -> Preset:
    return _PresetReader(load).read(path)


def _read_file(path: Path) -> bytes:
    if path.exists() and not path.is_file():  # a device or a pipe might never end
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return path.read_bytes()


class _PresetReader:
    def __init__(self, load: Load) -> None:
        self._load, self._loader = load, ConfigLoader(load)
        self._warnings: list[Diagnostic] = []

    def read(self, path: Path) -> Preset:
        configs = self._with_references((Source.from_bytes(self._load(path), str(path)),))
        self._root = configs[0]
        self._warnings += (each for config in configs for each in config.ignored.values())
        textures, lookups = self._textures(configs)
        graph = PassGraph(self._passes(lookups), textures=textures, host=RETROARCH)
        lines = {name: line for c in configs for name in graph.parameters if (line := c.get(name))}
        graph = replace(graph, values={name: (self._number(at),) for name, at in lines.items()})
        sources = tuple(self._loader.sources.values())
        return Preset(path, graph, tuple(dict.fromkeys(self._warnings)), tuple(configs), sources)

    def _with_references(self, trail: tuple[Source, ...]) -> list[ConfigFile]:
        """The first reference leads to the passes. Further ones may only set values."""
        config = self._loader.parse(trail[-1])
        found: list[ConfigFile] = []
        for line in config.references:
            referenced = self._with_references((*trail, self._loader.follow(line, trail)))
            if found and referenced[0].get("shaders"):
                raise line.error("only the first #reference may lead to a preset with passes")
            found += referenced
        if found and (count := config.get("shaders")):
            self._warnings.append(count.warning("after a #reference, RetroArch ignores the passes"))
        return [*found, config]

    def _passes(self, lookups: dict[str, Sampling]) -> list[RenderPass]:
        count = self._count()
        names = [INPUT, *(f"pass{number}" for number in range(count))]
        # One more than the passes: the last result may be read again in the next frame.
        readings = [self._reading(number, names[number]) for number in range(count)]
        readings.append(Sampling(names[count], filter=Filtering.UNSTATED, wrap=Wrap.BORDER))
        sizes = [self._size(number) for number in range(count)]
        line = self._root.get("feedback_pass")
        kept = self._integer(line, least=-(2**31)) if line else -1
        # A last pass with no size draws to the screen. RetroArch then offers the input instead.
        is_kept = 0 <= kept < count - (sizes[-1] is None)
        feedback = replace(readings[kept + 1], frames_ago=1) if is_kept else readings[0]
        passes: list[RenderPass] = []
        for number, size in enumerate(sizes):
            source = self._shader(number)
            samplers = used_samplers(source.text, offered_stems(passes, readings, feedback))
            words = words_in(source.text)
            alias, modulus = (self._root.get(f"{k}{number}") for k in ("alias", "frame_count_mod"))
            passes.append(
                RenderPass(
                    source,
                    source,
                    name=names[number + 1],
                    size=size,
                    format=self._format(number) if size or number < count - 1 else Format.RGBA8,
                    samplers={name: each for name, each in lookups.items() if name in words}
                    | samplers,
                    alias=alias.value if alias else "",
                    frame_count_mod=self._integer(modulus) if modulus else 0,
                )
            )
        return passes

    def _required(self, key: str, asked_by: ConfigLine | None, message: str) -> ConfigLine:
        if line := self._root.get(key):
            return line
        if key in self._root.ignored:
            raise ShaderError(replace(self._root.ignored[key], severity="error"))
        if asked_by:
            raise asked_by.error(message)
        raise ShaderError.at(message, self._root.source, Span(0, 0))

    def _count(self) -> int:
        message = "this is no whole preset: it has neither 'shaders = N' nor a #reference"
        line = self._required("shaders", None, message)
        count = self._integer(line, least=1)
        if count > MAX_PASSES:
            raise line.error(f"RetroArch draws at most {MAX_PASSES} passes, not {count}")
        return count

    def _shader(self, number: int) -> Source:
        message = f"the preset has no 'shader{number}' to go with this count"
        line = self._required(f"shader{number}", self._root.get("shaders"), message)
        source = self._loader.file_named(line, self._root.source)
        check_file_length(source)
        return source

    def _reading(self, number: int, source: str) -> Sampling:
        is_linear = self._boolean(f"filter_linear{number}")
        filters = {True: Filtering.LINEAR, False: Filtering.NEAREST, None: Filtering.UNSTATED}
        return Sampling(
            source,
            filter=filters[is_linear],
            wrap=self._wrap(f"wrap_mode{number}"),
            mipmaps=bool(self._boolean(f"mipmap_input{number}")),
        )

    def _format(self, number: int) -> Format:
        if self._boolean(f"float_framebuffer{number}"):
            return Format.FLOAT
        return Format.SRGB if self._boolean(f"srgb_framebuffer{number}") else Format.RGBA8

    def _size(self, number: int) -> tuple[Scale, Scale] | None:
        """A key for both axes overrides those for one, and a scale with no type is ignored."""
        get = self._root.get
        types = [get(f"scale_type{number}") or get(f"scale_type_{a}{number}") for a in "xy"]
        factors = [get(f"scale{number}") or get(f"scale_{a}{number}") for a in "xy"]
        if not any(types):
            return None
        return self._scale(types[0], factors[0]), self._scale(types[1], factors[1])

    def _scale(self, kind: ConfigLine | None, factor: ConfigLine | None) -> Scale:
        if kind and kind.value not in _SCALE_TYPES:
            raise kind.error(_unknown(kind, list(_SCALE_TYPES)))
        of = _SCALE_TYPES[kind.value] if kind else None
        if kind and of == PIXELS:
            if not factor:
                raise kind.error("an absolute scale needs its number of pixels")
            return Scale(self._integer(factor, least=1), of)
        if factor and self._number(factor) <= 0:
            raise factor.error(f"'{factor.key}' must be above 0")
        return Scale(self._number(factor) if factor else 1.0, of)

    def _textures(self, configs: list[ConfigFile]) -> tuple[dict[str, Path], dict[str, Sampling]]:
        paths: dict[str, Path] = {}
        lookups: dict[str, Sampling] = {}
        if not (listed := self._root.get("textures")):
            return paths, lookups
        names = list(filter(None, listed.value.split(";")))
        if names[MAX_TEXTURES:]:
            self._warnings.append(listed.warning(f"RetroArch loads the first {MAX_TEXTURES} only"))
        for name in names[:MAX_TEXTURES]:
            if re.fullmatch(rf"{INPUT}|{OUTPUT}|{PIXELS}|stretch|pass\d+", name):
                raise listed.error(f"a texture cannot be called '{name}' here")
            self._required(name, listed, f"the preset gives no file for texture {quoted(name)}")
            line, config = next((at, c) for c in reversed(configs) if (at := c.get(name)))
            paths[name] = Path(self._loader.file_named(line, config.source).name)
            is_nearest = self._boolean(f"{name}_linear") is False
            lookups[name] = Sampling(
                name,
                filter=Filtering.NEAREST if is_nearest else Filtering.LINEAR,
                wrap=self._wrap(f"{name}_wrap_mode"),
                mipmaps=bool(self._boolean(f"{name}_mipmap")),
            )
        return paths, lookups

    def _wrap(self, key: str) -> Wrap:
        line = self._root.get(key)
        if line and line.value in list(Wrap):
            return Wrap(line.value)
        if line:
            message = f"RetroArch uses {Wrap.BORDER}, since {_unknown(line, list(Wrap))}"
            self._warnings.append(line.warning(message))
        return Wrap.BORDER

    def _boolean(self, key: str) -> bool | None:
        line = self._root.get(key)
        if line and line.value not in _BOOLEANS:
            raise line.error(_unknown(line, ["true", "false"]))
        return _BOOLEANS[line.value] if line else None

    def _number(self, line: ConfigLine) -> float:
        found = _NUMBER.match(line.value)
        if not found or abs(float(found[0])) > LARGEST_FLOAT:
            raise line.error(f"'{line.key}' must be a number, not {quoted(line.value)}")
        if line.value[found.end() :].strip():
            self._warnings.append(line.warning(f"RetroArch reads this as {found[0].strip()}"))
        return float(found[0])

    def _integer(self, line: ConfigLine, least: int = 0) -> int:
        if found := _INTEGER.match(line.value):
            sign, *digits = found.groups()
            number = next(int(sign + d, b) for d, b in zip(digits, (16, 8, 10), strict=True) if d)
        if not found or not least <= number < 2**31:
            wanted = "a whole number" + f" from {least} up" * (least >= 0)
            raise line.error(f"'{line.key}' must be {wanted}, not {quoted(line.value)}")
        if not re.fullmatch(r"(?:\.0*)?\s*", line.value[found.end() :]):
            self._warnings.append(line.warning(f"RetroArch reads this as {number}"))
        return number


def _unknown(line: ConfigLine, choices: list[str]) -> str:
    hint = did_you_mean(line.value, choices)
    return f"'{line.key}' must be {one_of(choices)}, not {quoted(line.value)}{hint}"
