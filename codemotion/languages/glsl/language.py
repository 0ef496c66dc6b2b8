"""GLSL as a `Language`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from codemotion.ir.graph import Graph
from codemotion.ir.promises import Assumptions
from codemotion.languages.glsl import option_variables
from codemotion.languages.glsl.interpreter import Interpreter
from codemotion.languages.glsl.linking.before_and_after import matched_builds
from codemotion.languages.glsl.linking.fixed_function_vertex import stand_in_for
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.reading import read
from codemotion.languages.glsl.reading.language_detection import declared_version
from codemotion.languages.glsl.resources.minimum_limits import minimum_target
from codemotion.languages.glsl.rewriting.lower_and_draft import GlslRewriter
from codemotion.languages.glsl.symbolic import symbolic_stage
from codemotion.languages.glsl.tree import Unit
from codemotion.languages.language import (
    Group,
    Inspection,
    Link,
    Rewriter,
    Run,
    Stages,
    StandIn,
    Texts,
    Varyings,
)
from codemotion.proof import SymbolicStage
from codemotion.source import Stage
from codemotion.source.recursion import deep_recursion
from codemotion.source.wording import one_of
from codemotion.targets import Target, Usage
from codemotion.verify import Conditions, Executable, Kind, Pair

if TYPE_CHECKING:
    from codemotion.languages.drawing.drawable import Check, Drawable


class Glsl:
    name = "glsl"

    def default_target(self, programs: Sequence[GlslShader]) -> Target:
        return minimum_target(programs)

    def turns(self, group: Group) -> Iterator[Group]:
        """Each fragment shader is rewritten by itself, and may share the carriers of another."""
        for fragment in dict.fromkeys(link.fragment for link in group.links):
            links = tuple(link for link in group.links if link.fragment == fragment)
            vertices = {link.vertex for link in links} - {None}
            others = dict.fromkeys(f for v, f in group.links if v in vertices and f != fragment)
            yield Group(group.programs, links, tuple(others))

    def lower(
        self, group: Group, graph: Graph, assumptions: Assumptions, target: Target
    ) -> Rewriter:
        return GlslRewriter(group, graph, assumptions, target)

    @deep_recursion()
    def usage(
        self, vertex: GlslShader | None, fragment: GlslShader | None, target: Target
    ) -> Usage:
        if fragment is None:
            return Usage()  # what a vertex shader uses depends on what its partner reads
        group = Group((fragment, vertex), (Link(1 if vertex else None, 0),))
        return self.lower(group, Graph(), Assumptions(), target).usage[0]

    def inspect(
        self, vertex: GlslShader | None, fragment: GlslShader | None, target: Target
    ) -> Inspection:
        from codemotion.languages.glsl.checking.check_pair import inspect

        return inspect(vertex, fragment, target)

    @deep_recursion()
    def varyings(self, program: GlslShader) -> Varyings:
        """Keyed by size too, since the stages link only if they declare a varying alike."""
        interface = self.executable(program).interface
        ports = interface.outputs if program.stage is Stage.VERTEX else interface.inputs
        passed = (port for port in ports if port.kind not in (Kind.POSITION, Kind.FACING))
        return {(port.link, port.lanes): set(port.lanes) for port in passed}

    def executable(self, program: GlslShader) -> Executable:
        return Interpreter(next(iter(program.units.values())))

    def runs(
        self, original: tuple[GlslShader, GlslShader], rewritten: tuple[GlslShader, GlslShader]
    ) -> Iterable[Run]:
        from codemotion.languages.glsl.checking.compile_errors import new_fault

        interpreter = cache(Interpreter)
        for label, build, old, new in matched_builds(original, rewritten):
            if new and (fault := new_fault((original, old), (rewritten, new), build)):
                label, new = f"{label or 'as the original does'}: {fault}", None
            before, after = Pair(*map(interpreter, old)), new and Pair(*map(interpreter, new))
            yield Run(label, before, after, (*old, *(new or ())))

    def untried_difference(
        self, original: tuple[GlslShader, GlslShader], rewritten: tuple[GlslShader, GlslShader]
    ) -> str | None:
        for old, new in zip(original, rewritten, strict=True):
            if old is not new and (why := old.reader.coverage.difference_from(new.reader.coverage)):
                return why
        return None

    def symbolic(self, stage: Unit, graph: Graph, conditions: Conditions) -> SymbolicStage:
        return symbolic_stage(stage, graph, conditions.constants, any_macros=True)

    def resolve(
        self, pairs: Sequence[tuple[GlslShader | None, GlslShader]], given: Assumptions
    ) -> Assumptions:
        return option_variables.resolve(
            given, [program for pair in pairs for program in pair if program]
        )

    def conditions(
        self, vertex: GlslShader | None, fragment: GlslShader, assumptions: Assumptions
    ) -> Conditions:
        is_own = bool(vertex and vertex.is_section_for(fragment))
        conditions = option_variables.conditions(assumptions, vertex, fragment)
        return replace(conditions, exclusive_pair=is_own and assumptions.links_sections_together)

    def fixed_by_host(self, program: GlslShader) -> Iterator[str]:
        table = program.reader.macro_table
        named = frozenset[str]().union(*(file.names for file in table.includes.files))
        for name, value in table.fixed_by_host.items():
            if name in named:
                yield f"Define {name}{f' as {value}' * (value != '1')}."
        if (versions := program.preprocessing.default_versions) and not declared_version(
            program.source
        ):
            yield f"Compile a file with no #version only as {one_of(list(map(str, versions)))}."

    def for_any_host(self, program: GlslShader) -> GlslShader:
        if not program.preprocessing.always_defined:
            return program
        unsettled = program.preprocessing._replace(always_defined=())
        return read(program.source, program.stage, unsettled)

    def stand_in(self, fragment: GlslShader) -> StandIn:
        return stand_in_for(fragment)

    def is_translated(self, program: GlslShader) -> bool:
        return False

    def driver_texts(self, pairs: Sequence[Stages], target: Target) -> Iterable[Sequence[Texts]]:
        from codemotion.languages.glsl.drawing.builds import builds_for_mesa

        for built in builds_for_mesa(pairs, target):
            yield [
                (pair.vertex.text if pair.vertex else None, pair.fragment.text) for pair in built
            ]

    def drawables(self, pairs: Sequence[Stages], check: "Check") -> Iterable[Sequence["Drawable"]]:
        from codemotion.languages.glsl.drawing.builds import usual_builds

        return usual_builds(pairs, check)

    def unusual_drawables(
        self, original: Stages, rewritten: Stages, check: "Check"
    ) -> Iterable[Sequence["Drawable"]]:
        from codemotion.languages.glsl.drawing.builds import unusual_builds

        return unusual_builds(original, rewritten, check)
