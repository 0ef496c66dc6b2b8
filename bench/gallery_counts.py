"""Instruction counts, which no noise disturbs: the gallery's, and real applications'."""

from dataclasses import dataclass
from functools import cache
from itertools import repeat
from typing import NamedTuple

import codemotion
from bench import gallery
from bench.corpus.real_assembly import real_pairs
from bench.native import compile_all
from codemotion.native import NativeCounts

REAL_SETTINGS = {
    "drop-in": (),
    "with a new vertex program and mirrored parameters": gallery.MIRRORING,
    "and `host-precomputes`, `finite-values`": (
        *gallery.MIRRORING,
        "host-precomputes",
        "finite-values",
    ),
}


class Native(NamedTuple):
    original: NativeCounts
    drop_in: NativeCounts
    promised: NativeCounts


class Gain(NamedTuple):
    before: int
    after: int
    motion: int
    cleanup: int
    changed: bool


@dataclass(frozen=True)
class Real:
    gains: dict[str, list[Gain]]  # by setting
    without_vertex_program: int
    filters_left: list[int]  # the coordinate arithmetic in each of the SuperBible's, mirrored


def native(chip):
    """By program, each optimized for this chip."""
    pairs = []
    for name in gallery.NAMES:
        results = (gallery.optimized(name, chip, promised=p) for p in (False, True))
        pairs += [gallery.texts(name), *((each.vertex, each.fragment) for each in results)]
    counts = compile_all(pairs, chip)
    return {name: Native(*counts[3 * n : 3 * n + 3]) for n, name in enumerate(gallery.NAMES)}


def native_controls(chip):
    pairs = [gallery.texts(f"controls/{name}") for name in gallery.CONTROLS]
    return dict(zip(gallery.CONTROLS, compile_all(pairs, chip), strict=True))


def real(pool):
    pairs = list(real_pairs())
    gains = {
        setting: list(pool.map(_gain, pairs, repeat(assume)))
        for setting, assume in REAL_SETTINGS.items()
    }
    filters = (
        codemotion.optimize(pair.vertex, pair.fragment, assume=gallery.MIRRORING)
        for pair in gallery.superbible_filters(pairs)
    )
    alone = sum(pair.vertex is None for pair in pairs)
    return Real(gains, alone, [gallery.coordinate_arithmetic(each.fragment) for each in filters])


class OnR300(NamedTuple):
    motion: int  # the instructions that it saves on `generic`
    before: NativeCounts
    after: NativeCounts


def real_on_r300():
    """By the pairs and their host. Each pair is optimized for the chip's own target."""
    pairs = list(real_pairs())
    dark_mod = [pair for pair in pairs if "darkmod" in pair.name]
    settings = {
        "All, drop-in": (pairs, None),
        "The Dark Mod, drop-in": (dark_mod, None),
        "The Dark Mod, `--host idtech4`": (dark_mod, "idtech4"),
    }
    return {name: [_on_r300(p, host) for p in own] for name, (own, host) in settings.items()}


@cache
def _on_r300(pair, host):
    generic, own = (codemotion.optimize(*pair[1:], target=t, host=host) for t in (None, "r300"))
    counts = compile_all([pair[1:], (own.vertex, own.fragment)], "r300")
    return OnR300(generic.gain_from_motion, *counts)


def _gain(pair, assume):
    result = codemotion.optimize(pair.vertex, pair.fragment, assume=assume)
    counts = result.before.instructions, result.after.instructions
    return Gain(*counts, result.gain_from_motion, result.gain_from_cleanup, result.changed)
