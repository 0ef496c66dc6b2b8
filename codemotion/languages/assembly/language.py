"""The part of a `Language` that is the same for every assembly dialect."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from codemotion.ir.graph import Graph
from codemotion.ir.promises import Assumptions, OptionError
from codemotion.languages.assembly.analysis.resource_usage import count_original, pair_usage
from codemotion.languages.assembly.analysis.shadow_lookups import with_usual_shadows
from codemotion.languages.assembly.inputs_outputs import parameter_of
from codemotion.languages.assembly.interpreter import Interpreter
from codemotion.languages.assembly.named_registers import (
    constants_for,
    texel_lanes,
    with_binding_names,
    with_facts_that_apply,
)
from codemotion.languages.assembly.program import AssemblyProgram, IoRole, RegFile
from codemotion.languages.assembly.rewriting.rewriter import AssemblyRewriter
from codemotion.languages.assembly.rewriting.unsupported import SkippingRewriter, skip_warning
from codemotion.languages.assembly.symbolic import fixed_outputs, symbolic_stage
from codemotion.languages.language import (
    Group,
    Inspection,
    Rewriter,
    Run,
    Stages,
    StandIn,
    Texts,
    Varyings,
)
from codemotion.proof import SymbolicStage
from codemotion.source import Diagnostic, Stage
from codemotion.targets import Rules, Target, Usage, load_target
from codemotion.verify import Conditions, Executable, Pair
from codemotion.verify.conditions import Lane, Parameter, Texels, ViewportSize

if TYPE_CHECKING:
    from codemotion.languages.drawing.drawable import Check, Drawable


class AssemblyLanguage(ABC):
    @abstractmethod
    def stand_in(self, fragment: AssemblyProgram) -> StandIn: ...

    def default_target(self, programs: Sequence[AssemblyProgram]) -> Target:
        """The most particular one that a dialect names, within the limits of them all."""
        ranked = sorted(programs, key=lambda p: (p.dialect.target == "generic", p.stage))
        target = load_target(ranked[0].dialect.target)
        limits = target.limits
        for program in programs:
            limits = program.dialect.within_own_limits(limits)
        return target if limits == target.limits else replace(target, limits=limits)

    def turns(self, group: Group) -> Iterable[Group]:
        return [group]  # all its fragment programs share the same few interpolators

    def runs(
        self,
        original: tuple[AssemblyProgram, AssemblyProgram],
        rewritten: tuple[AssemblyProgram, AssemblyProgram],
    ) -> Iterable[Run]:
        if any(each.is_unread for each in (*original, *rewritten)):
            return []
        before, after = (Pair(*map(Interpreter, pair)) for pair in (original, rewritten))
        old, new = with_usual_shadows(original[1], rewritten[1])
        return [Run("", before, after, (original[0], old, rewritten[0], new))]

    def untried_difference(
        self,
        original: tuple[AssemblyProgram, AssemblyProgram],
        rewritten: tuple[AssemblyProgram, AssemblyProgram],
    ) -> str | None:
        """Sampling compares only the outputs that the original has."""
        for program in (*original, *rewritten):
            if program.is_unread:
                return f"{program.source.name} was not read, because {program.skip_reason}"
        added = fixed_outputs(rewritten[0]) - fixed_outputs(original[0])
        return f"only the rewrite writes {min(added)}" if added else None

    def symbolic(
        self, stage: AssemblyProgram, graph: Graph, conditions: Conditions
    ) -> SymbolicStage:
        return symbolic_stage(stage, graph, divides_lookups=bool(conditions.viewport))

    def lower(
        self, group: Group, graph: Graph, assumptions: Assumptions, target: Target
    ) -> Rewriter:
        if any(map(skip_warning, group.programs)):
            return SkippingRewriter(group, graph, target)
        return AssemblyRewriter(group, graph, assumptions, target)

    def usage(
        self, vertex: AssemblyProgram | None, fragment: AssemblyProgram | None, target: Target
    ) -> Usage:
        counts = (
            count_original(each, target.rules) if each else None for each in (vertex, fragment)
        )
        return pair_usage(next(counts), next(counts), target.rules)

    def inspect(
        self, vertex: AssemblyProgram | None, fragment: AssemblyProgram | None, target: Target
    ) -> Inspection:
        unread = (p for p in (vertex, fragment) if p and p.is_unread)
        usage, skipped = self.usage(vertex, fragment, target), next(map(skip_warning, unread), None)
        return Inspection(usage, skipped, tuple(self.faults_in_loading(vertex, fragment, target)))

    @abstractmethod
    def faults_in_loading(
        self, vertex: AssemblyProgram | None, fragment: AssemblyProgram | None, target: Target
    ) -> Iterable[Diagnostic]:
        """What may stop a driver from loading programs that could be read, or from binding them."""

    def varyings(self, program: AssemblyProgram) -> Varyings:
        found = count_original(program, Rules()).varyings
        return {key: lanes for key, lanes in found.items() if key.role is not IoRole.POSITION}

    def executable(self, program: AssemblyProgram) -> Executable:
        return Interpreter(program)

    def resolve(
        self, pairs: Sequence[tuple[AssemblyProgram | None, AssemblyProgram]], given: Assumptions
    ) -> Assumptions:
        programs = [program for pair in pairs for program in pair if program]
        return with_facts_that_apply(with_binding_names(given, programs), pairs)

    def conditions(
        self, vertex: AssemblyProgram | None, fragment: AssemblyProgram, assumptions: Assumptions
    ) -> Conditions:
        constants = {
            parameter_of(register, program.stage): value
            for program in filter(None, (vertex, fragment))
            for register, value in constants_for(program, assumptions.constants).items()
        }
        size, step = (
            self._lanes(vertex, fragment, name) if name else None
            for name in (assumptions.texel_size, assumptions.texel_step)
        )
        shared = {
            Parameter(Stage.VERTEX, name): Parameter(Stage.FRAGMENT, name)
            for name in sorted(assumptions.shared_parameters)
        }
        viewport = None
        if given := assumptions.viewport:
            register = fragment.dialect.parameter(given.name, Stage.FRAGMENT)
            assert register
            parameter = parameter_of(register, Stage.FRAGMENT)
            viewport = ViewportSize(
                parameter, given.lanes, given.is_reciprocal, given.screen_aligned
            )
        texels = Texels(assumptions.texture_size, size, step)
        return Conditions(constants, texels=texels, shared=shared, viewport=viewport)

    def fixed_by_host(self, program: AssemblyProgram) -> tuple[()]:
        return ()

    def for_any_host(self, program: AssemblyProgram) -> AssemblyProgram:
        return program

    def is_translated(self, program: AssemblyProgram) -> bool:
        return True

    def driver_texts(self, pairs: Sequence[Stages], target: Target) -> Iterable[Sequence[Texts]]:
        return [[(vertex and vertex.text, fragment.text) for vertex, fragment in pairs]]

    def drawables(self, pairs: Sequence[Stages], check: "Check") -> Iterable[Sequence["Drawable"]]:
        from codemotion.languages.assembly.drawing.translated import TranslatedPair

        return [[TranslatedPair(*pair) for pair in pairs]]

    def unusual_drawables(self, original: Stages, rewritten: Stages, check: "Check") -> tuple[()]:
        return ()  # assembly has no macros

    def _lanes(
        self, vertex: AssemblyProgram | None, fragment: AssemblyProgram, name: str
    ) -> tuple[Lane, Lane]:
        register, (x, y) = texel_lanes(fragment, name)
        passed_down = register.file is RegFile.INPUT
        if passed_down:
            if not register.semantic or register.semantic.role is not IoRole.TEXCOORD:
                raise OptionError(f"'{name}' cannot be a texel: it is not a texture coordinate")
            vertex = vertex or cast("AssemblyProgram", self.stand_in(fragment).program)
            output = vertex.dialect.carrier(register.semantic.number)
            parameter = Parameter(Stage.VERTEX, output.name)
        else:
            parameter = parameter_of(register, Stage.FRAGMENT)
        return Lane(parameter, x, passed_down), Lane(parameter, y, passed_down)
