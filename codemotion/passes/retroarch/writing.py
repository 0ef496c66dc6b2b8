"""Writes a changed graph back into its preset, and changes only the lines that must change.

A pass is known by its name, so its lines follow it to its new number. A preset cannot state every
graph, so the new text is read again, and refused unless it gives the graph that was asked for.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from codemotion.ir.promises import OptionError
from codemotion.passes.graph import (
    INPUT,
    OUTPUT,
    PIXELS,
    Filtering,
    Format,
    PassGraph,
    RenderPass,
    Sampling,
    Scale,
    Wrap,
    words_in,
)
from codemotion.passes.retroarch.config_file import ConfigFile, ConfigLine
from codemotion.passes.retroarch.reading import Preset, load_preset
from codemotion.source import Edit, ShaderError, Source, Span, apply_edits

Place = Callable[[Path], Path]
Keys = Mapping[str, str | None]  # None for a key that is left out

_SIZE_KEYS = ("scale_type", "scale_type_x", "scale_type_y", "scale", "scale_x", "scale_y")
_OTHER_KEYS = "shader|alias|filter_linear|wrap_mode|mipmap_input|frame_count_mod|\\w+_framebuffer"
_PASS_KEY = re.compile(rf"({_OTHER_KEYS}|{'|'.join(_SIZE_KEYS)})(0|[1-9]\d{{0,8}})")
_SCALE_TYPES = {OUTPUT: "viewport", PIXELS: "absolute"}


def preset_files(
    preset: Preset, graph: PassGraph | None = None, place: Place | None = None
) -> dict[Path, bytes]:
    """Every file of the preset as it would be with `graph`, by path. Nothing is written.

    A shader's path is its source's name. `place` gives the new path of each file.
    """
    graph, place = graph or preset.graph, place or (lambda path: path)
    files = _PresetEditor(preset, graph, place).files()
    for each in graph.passes:
        path, data = place(Path(each.fragment.name)), each.fragment.to_bytes()
        if each.vertex != each.fragment:
            raise OptionError(f"pass '{each.name}' needs both stages in one file to be in a preset")
        if files.setdefault(path, data) != data:
            raise OptionError(f"two different texts would be written to {path}")
    files |= {place(path): path.read_bytes() for path in _lookup_paths(graph).values()}
    _check(graph, place(preset.path), files)
    return files


class _PresetEditor:
    def __init__(self, preset: Preset, graph: PassGraph, place: Place) -> None:
        self._preset, self._old, self._new, self._place = preset, preset.graph, graph, place
        self._root = preset.configs[0]
        # By line, since a file that is referenced twice must be edited once.
        self._edits: dict[Source, dict[Span, list[Edit]]] = defaultdict(dict)
        self._added: dict[Source, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))

    def files(self) -> dict[Path, bytes]:
        self._edit_passes()
        self._edit_textures()
        self._edit_values()
        for config in self._preset.configs:
            for line in (*config.references, *config.includes):
                self._set_path(line, line.source, line.path_from(line.source))
        return {self._place(Path(s.name)): self._edited(s) for s in self._preset.config_sources}

    def _edit_passes(self) -> None:
        root, numbers = self._root, {each.name: n for n, each in enumerate(self._new.passes)}
        self._set(root, "shaders", str(len(self._old.passes)), str(len(self._new.passes)))
        if (feedback := _feedback_pass(self._new)) is not None or _feedback_pass(self._old):
            self._set(root, "feedback_pass", _feedback_pass(self._old), feedback)
        elif self._old.passes[-1].name not in numbers or len(numbers) != len(self._old.passes):
            self._delete(root, "feedback_pass")  # no shader reads it, and its number is stale
        lines: dict[str, list[ConfigLine]] = defaultdict(list)
        for line in root.lines:
            if not (found := _PASS_KEY.fullmatch(line.key)):
                continue
            old = self._old.passes[int(found[2]) :][:1]
            if old and old[0].name in numbers:
                lines[old[0].name].append(line)
                self._edit(line, Edit(line.key_span, f"{found[1]}{numbers[old[0].name]}"))
            elif old or int(found[2]) < len(numbers):  # a left-over key must not start to count
                self._edit(line, Edit(line.line_span, ""))
        anchor = root.first["shaders"]
        old_numbers = {each.name: number for number, each in enumerate(self._old.passes)}
        for number, each in enumerate(self._new.passes):
            path, keys = Path(each.fragment.name), _pass_keys(each)
            if each.name not in old_numbers:
                stated = {"shader": self._relative(path, root.source), **keys}
                self._add(anchor, {f"{key}{number}": value for key, value in stated.items()}, True)
                continue
            was, anchor = old_numbers[each.name], lines[each.name][-1]
            before = _pass_keys(self._old.passes[was])
            self._set_path(root.first[f"shader{was}"], root.source, path)
            changed = {key for key in keys if keys[key] != before[key]}
            if changed & set(_SIZE_KEYS):  # the author may have spelled the size another way
                changed |= set(_SIZE_KEYS)
            for key in filter(changed.__contains__, keys):
                if keys[key] is None:
                    self._delete(root, f"{key}{was}")
                elif line_now := root.first.get(f"{key}{was}"):
                    self._set_value(line_now, keys[key] or "")
                else:
                    self._add(anchor, {f"{key}{number}": keys[key]})

    def _edit_textures(self) -> None:
        old, new = _lookup_paths(self._old), _lookup_paths(self._new)
        self._set(self._root, "textures", ";".join(old) or None, ";".join(new) or None)
        for name, path in new.items():
            if name in old:
                config = next(each for each in reversed(self._preset.configs) if each.get(name))
                self._set_path(config.first[name], config.source, path)
            else:
                self._set(self._root, name, None, self._relative(path, self._root.source))
            before = _lookup_keys(self._old, name)
            for key, value in _lookup_keys(self._new, name).items():
                self._set(self._root, key, before.get(key), value)

    def _edit_values(self) -> None:
        """A new value goes into the preset that was opened, not into one that others share."""
        for name in self._old.values.keys() - self._new.values.keys():
            for config in self._preset.configs:
                self._delete(config, name)
        for name, numbers in self._new.values.items():
            if numbers != self._old.values.get(name):
                self._set(self._preset.configs[-1], name, None, repr(numbers[0]))

    def _set(self, config: ConfigFile, key: str, old: str | None, new: str | None) -> None:
        if new == old:
            return
        if new is None:
            self._delete(config, key)
        elif key in config.first:
            self._set_value(config.first[key], new)
        else:
            quote = '"' * (not config.lines or config.lines[-1].is_quoted)
            self._added[config.source][len(config.source.text)].append(_line(key, new, quote))

    def _add(self, after: ConfigLine, keys: Keys, is_paragraph: bool = False) -> None:
        quote = '"' * after.is_quoted
        lines = [_line(key, value, quote) for key, value in keys.items() if value is not None]
        self._added[after.source][after.line_span.end] += [""] * is_paragraph + lines

    def _delete(self, config: ConfigFile, key: str) -> None:
        for line in config.lines:
            if line.key == key:
                self._edits[line.source][line.line_span] = [Edit(line.line_span, "")]

    def _set_value(self, line: ConfigLine, value: str) -> None:
        self._edit(line, Edit(line.value_span, value if line.is_quoted else _spelled(value, "")))

    def _set_path(self, line: ConfigLine, preset: Source, path: Path) -> None:
        moved = replace(preset, name=str(self._place(Path(preset.name))))
        if os.path.abspath(line.path_from(moved)) != os.path.abspath(self._place(path)):
            self._set_value(line, self._relative(path, preset))

    def _relative(self, path: Path, preset: Source) -> str:
        folder = self._place(Path(preset.name)).parent
        return Path(os.path.relpath(self._place(path), folder)).as_posix()

    def _edit(self, line: ConfigLine, edit: Edit) -> None:
        edits = self._edits[line.source].setdefault(line.line_span, [])
        if edit not in edits:
            edits.append(edit)

    def _edited(self, source: Source) -> bytes:
        edits = [edit for each in self._edits[source].values() for edit in each]
        for offset, lines in self._added[source].items():
            newline = source.newline_at(0)
            is_open = source.text[offset - 1 : offset] not in "\r\n"  # the last line has no end
            text = newline * is_open + "".join(line + newline for line in lines)
            edits.append(Edit(Span(offset, offset), text))
        return source.encode(apply_edits(source.text, edits))


def _line(key: str, value: str, quote: str) -> str:
    return f"{key} = {_spelled(value, quote)}"


def _spelled(value: str, quote: str) -> str:
    quote = quote if re.fullmatch(r"[!$-~]+", value) else '"'
    return f"{quote}{value}{quote}"


def _pass_keys(each: RenderPass) -> Keys:
    """Without their number."""
    read = each.samplers.get("Texture", Sampling(filter=Filtering.UNSTATED, wrap=Wrap.BORDER))
    keys = {
        "alias": each.alias or None,
        "filter_linear": _is_linear(read),
        "wrap_mode": None if read.wrap is Wrap.BORDER else read.wrap,
        "mipmap_input": "true" if read.mipmaps else None,
        "frame_count_mod": str(each.frame_count_mod) if each.frame_count_mod else None,
        "float_framebuffer": "true" if each.format[0] is Format.FLOAT else None,
        "srgb_framebuffer": "true" if each.format[0] is Format.SRGB else None,
        **dict.fromkeys(_SIZE_KEYS),
    }
    if each.size:
        axes = ("", "") if each.size[0] == each.size[1] else ("_x", "_y")
        for axis, scale in zip(axes, each.size, strict=True):
            keys[f"scale_type{axis}"] = _SCALE_TYPES.get(scale.of or "", "source")
            keys[f"scale{axis}"] = repr((int if scale.of == PIXELS else float)(scale.factor))
    return keys


def _lookup_keys(graph: PassGraph, name: str) -> Keys:
    """None at all if no pass reads it."""
    for read in (each.samplers[name] for each in graph.passes if name in each.samplers):
        return {
            f"{name}_linear": _is_linear(read),
            f"{name}_wrap_mode": read.wrap,
            f"{name}_mipmap": str(read.mipmaps).lower(),
        }
    return {}


def _is_linear(read: Sampling) -> str | None:
    return {"linear": "true", "nearest": "false"}.get(read.filter)


def _feedback_pass(graph: PassGraph) -> str | None:
    reads = (read for each in graph.passes for read in each.samplers.values())
    kept = {read.source for read in reads if read.frames_ago}
    return next((str(n) for n, each in enumerate(graph.passes) if each.name in kept), None)


def _lookup_paths(graph: PassGraph) -> dict[str, Path]:
    paths = {name: each for name, each in graph.textures.items() if isinstance(each, Path)}
    for name in graph.textures.keys() - paths.keys():
        raise OptionError(f"texture '{name}' must be a file to be in a preset")
    return paths


def _check(wanted: PassGraph, path: Path, files: Mapping[Path, bytes]) -> None:
    by_path = {os.path.abspath(each): data for each, data in files.items()}
    try:
        found = load_preset(path, lambda each: by_path.get(os.path.abspath(each), b"")).graph
    except ShaderError as error:
        raise OptionError(f"a preset cannot state this graph: {error.message}") from None
    names = {new.name: old.name for new, old in zip(found.passes, wanted.passes, strict=True)}

    def renamed(name: str | None) -> str:
        return names.get(name or INPUT, name or INPUT)

    for each, got in zip(wanted.passes, found.passes, strict=True):
        reads = {k: replace(v, source=renamed(v.source)) for k, v in got.samplers.items()}
        size = got.size and tuple(Scale(scale.factor, renamed(scale.of)) for scale in got.size)
        differences = {
            "size": size != each.size,
            "format": got.format != each.format,
            "uniforms": found.values_in(got).items() - wanted.values_in(each).items()
            or each.uniforms,
            **{f"sampler '{k}'": each.samplers.get(k) != v for k, v in reads.items()},
        }
        for name in each.samplers.keys() - reads.keys():
            differences[f"sampler '{name}'"] = name in words_in(each.fragment.text)
        for what in filter(differences.__getitem__, differences):
            raise OptionError(f"a preset cannot state the {what} of pass '{each.name}'")
