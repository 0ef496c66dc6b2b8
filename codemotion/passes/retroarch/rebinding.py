"""Renames what a preset's shaders read, after passes have come or gone.

In a graph a sampler says what it reads. In RetroArch its name does: `Texture` is the pass before,
and `Pass2Texture` and `PassPrev3Texture` count passes. So a name that has come to mean something
else gives way to one that means what it did.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from codemotion.passes.graph import (
    INPUT,
    Filtering,
    PassGraph,
    RenderPass,
    Sampling,
    Wrap,
    words_in,
)
from codemotion.passes.retroarch.sampler_names import PREFIXES, SUFFIXES, offered_stems
from codemotion.source import Source

_WORD = re.compile(r"//[^\r\n]*|/\*.*?\*/|#\s*pragma[^\r\n]*|\w+", re.DOTALL)
_FAMILY = re.compile(r"\D*")  # of a stem: `Pass`, `PassPrev` or `Orig`


def rebound(graph: PassGraph) -> PassGraph | None:
    """None if a shader's names cannot be changed so. Each text keeps its file's name.

    Where `Texture` is renamed, `TextureSize`, `InputSize` and `TexCoord` are not: a pass that is
    put in between must have the size of the one that it follows.
    """
    reads = [read for each in graph.passes for read in each.samplers.values()]
    readings = []
    for name in (INPUT, *(each.name for each in graph.passes)):
        stated = (replace(read, frames_ago=0) for read in reads if read.source == name)
        readings.append(next(stated, Sampling(name, filter=Filtering.UNSTATED, wrap=Wrap.BORDER)))
    feedback = next((r for r in reads if r.frames_ago and r.source != INPUT), readings[0])
    passes = []
    for number, each in enumerate(graph.passes):
        stems = offered_stems(graph.passes[:number], readings, feedback)
        if not (renamed := _rebound(each, stems, graph)):
            return None
        passes.append(renamed)
    return replace(graph, passes=tuple(passes))


def _rebound(
    each: RenderPass, stems: Mapping[str, Sampling], graph: PassGraph
) -> RenderPass | None:
    text = each.fragment.text
    samplers, moved = {"Texture": stems[""]}, {}
    for name, read in each.samplers.items():
        is_offered = name.endswith("Texture") and name.removesuffix("Texture") in stems
        if name in graph.textures or (is_offered and read == stems[name.removesuffix("Texture")]):
            samplers[name] = read
        elif is_offered or not read == each.samplers["Texture"] == stems[""]:
            moved[name] = read
    old = {name: [word for word in _words(name) if word in words_in(text)] for name in moved}
    taken = set(words_in(text)).difference(*old.values())
    renames: dict[str, str] = {}
    # A name that RetroArch left unset must stay so, though it now means a pass.
    for name in (f"{stem}Texture" for stem in stems if f"{stem}Texture" not in each.samplers):
        renames |= {word: f"unset{word}" for word in _words(name) if word in taken}
    for name, read in moved.items():
        for stem in sorted(stems, key=lambda stem: _preference(stem, name)):
            new = {word: _in_stem(word, name, stem) for word in old[name]}
            if stems[stem] == read and taken.isdisjoint(new.values()):
                taken.update(new.values())
                renames |= new
                samplers |= {f"{stem}Texture": read} if new else {}
                break
        else:
            return None
    if renames and _names_one_texture_twice(text, renames, stems):
        return None
    if "##" in text and any(name.startswith("Pass") for name in moved):
        return None  # it may paste a number into a name
    source = Source(_WORD.sub(lambda word: renames.get(word[0], word[0]), text), each.fragment.name)
    source = each.fragment if source.text == text else source
    return replace(each, fragment=source, vertex=source, samplers=samplers)


def _names_one_texture_twice(
    text: str, renames: Mapping[str, str], stems: Mapping[str, Sampling]
) -> bool:
    """RetroArch would set only one of the two. A name that is only declared does not count."""
    mentions = Counter(renames.get(word, word) for word in _WORD.findall(text))
    for suffix in SUFFIXES:
        used = [
            stem for stem in stems if stem and stem != "Feedback" and mentions[stem + suffix] > 1
        ]
        if len({stems[stem] for stem in used}) < len(used):
            return True
    return False


def _words(sampler: str) -> Sequence[str]:
    """Those that are renamed with it."""
    stem = sampler.removesuffix("Texture")
    if stem == sampler:
        return [sampler]
    return [prefix + stem + end for prefix in PREFIXES for end in SUFFIXES[: 4 if stem else 1]]


def _in_stem(word: str, sampler: str, stem: str) -> str:
    if not sampler.endswith("Texture"):
        return f"{stem}Texture"
    is_own = sampler == "Texture"
    return word.replace(sampler.removesuffix("Texture") or sampler, stem + sampler * is_own, 1)


def _preference(stem: str, sampler: str) -> tuple[bool, ...]:
    """A name like the old one; then those that stay right if users put passes in front."""
    is_alike = _FAMILY.findall(stem)[0] == _FAMILY.findall(sampler)[0]
    return not is_alike, bool(stem), not stem.startswith("PassPrev"), stem != "Orig"
