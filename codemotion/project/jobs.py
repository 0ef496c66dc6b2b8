"""Gathers pairs into jobs, and gives each job the options that are safe for all of its pairs."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from codemotion.ir.promises import Assumptions, OptionError, Promise
from codemotion.optimize.grouping import connected_components, target_for
from codemotion.optimize.options import Options
from codemotion.optimize.result import Programs
from codemotion.project.files import ShaderFile
from codemotion.project.pairing import FileProgram, PairedBy

if TYPE_CHECKING:
    from codemotion.embedded.bindings import CallSite


@dataclass(frozen=True, eq=False)
class ProjectPair:
    """A fragment program and a vertex program that the host binds together."""

    vertex: FileProgram | None
    fragment: FileProgram
    paired_by: PairedBy
    candidates: tuple[FileProgram, ...]  # those that may be serving it, if it has no partner
    options: Options  # as the user gave them; the job uses those that all its pairs share
    new_vertex_name: str  # the file name to use under new-vertex-program
    owns_vertex: bool = False  # if so, new-vertex-program rewrites the vertex program where it is
    sites: tuple["CallSite", ...] = ()  # where the host's code binds the two
    can_have_own_vertex: bool = True
    middle_stage: Path | None = None  # a shader that may stand between it and its candidate

    @property
    def shaders(self) -> list[FileProgram]:
        return [each for each in (self.vertex, self.fragment) if each]

    @property
    def programs(self) -> Programs:
        assert self.fragment.program, "a pair with an unreadable file is in no job"
        return Programs(self.vertex.program if self.vertex else None, self.fragment.program)

    @property
    def vertex_name(self) -> str | None:
        return self.vertex.label if self.vertex else None

    @property
    def name(self) -> str:
        return " + ".join(dict.fromkeys(each.label for each in self.shaders))

    @property
    def files(self) -> list[ShaderFile]:
        return [each.file for each in self.shaders]


@dataclass(frozen=True, eq=False)
class Job:
    """Pairs that share programs, and so must be optimized in one call."""

    pairs: tuple[ProjectPair, ...]
    options: Options

    @property
    def programs(self) -> list[Programs]:
        return [pair.programs for pair in self.pairs]


def groups(pairs: Sequence[ProjectPair]) -> list[list[ProjectPair]]:
    """Pairs that share programs. One that gets a new vertex program does not share the old."""
    keeps_vertex = Counter(p.programs.fragment for p in pairs if not allows_new_vertex(p.options))

    def shared(pair: ProjectPair) -> list[Hashable]:
        vertex, fragment = pair.programs
        return [fragment, vertex] if vertex and keeps_vertex[fragment] else [fragment]

    return connected_components(pairs, shared)


def allows_new_vertex(options: Options) -> bool:
    return Promise.NEW_VERTEX_PROGRAM in options.assumptions


def without(options: Options, *promises: Promise) -> Options:
    kept = options.assumptions.promises - set(promises)
    return replace(options, assumptions=replace(options.assumptions, promises=kept))


def common_options(pairs: Sequence[ProjectPair]) -> Options:
    """What holds for every pair. Raises `OptionError` if they differ in target."""
    first, *others = (pair.options for pair in pairs)
    if all(other == first for other in others):
        return first
    default = target_for(pairs[0].programs, Options())
    if any((other.target or default) != (first.target or default) for other in others):
        names = ", ".join(pair.name for pair in pairs)
        raise OptionError(f"pairs that share a program need the same target: {names}")
    mine, theirs = first.assumptions, [other.assumptions for other in others]
    scales = {
        (a.texture_size, a.texel_size, a.texel_step, a.texel_centres) for a in (mine, *theirs)
    }
    size, texel_size, texel_step, centres = scales.pop() if len(scales) == 1 else (None,) * 4
    assumptions = Assumptions(
        mine.promises.intersection(*(each.promises for each in theirs)),
        {n: v for n, v in mine.constants.items() if all(a.constants.get(n) == v for a in theirs)},
        size,
        texel_size,
        texel_step,
        ranges={n: r for n, r in mine.ranges.items() if all(a.ranges.get(n) == r for a in theirs)},
        pragma_parameters=all(each.pragma_parameters for each in (mine, *theirs)),
        parameter_values={
            name: tuple(v for a in (mine, *theirs) for v in a.parameter_values.get(name, ()))
            for each in (mine, *theirs)
            for name in each.parameter_values
        },
        preset_values=tuple(values for a in (mine, *theirs) for values in a.preset_values),
        texel_centres=centres,
        nearest_samplers=mine.nearest_samplers.intersection(*(a.nearest_samplers for a in theirs)),
    )
    facts: tuple[str, ...] = ("viewport", "shared_parameters", "only_if_read", "unless_read")
    facts += ("has_profile", "profile_promises", "prices_edits", "usual_frame")  # all or none
    facts += ("attribute_ranges", "single_sampled")
    if all(getattr(each, name) == getattr(mine, name) for each in theirs for name in facts):
        assumptions = replace(assumptions, **{name: getattr(mine, name) for name in facts})
    return Options(first.target, assumptions, any(pair.options.native for pair in pairs))
