"""Direct3D 9 as one of the optimizer's languages."""

from collections.abc import Iterable, Iterator, Sequence

from codemotion.ir.promises import Assumptions
from codemotion.languages.assembly.language import AssemblyLanguage
from codemotion.languages.assembly.opcodes import XYZW, X
from codemotion.languages.assembly.program import AssemblyProgram, IoRole, Semantic
from codemotion.languages.d3d9.dialect import Direct3DDialect
from codemotion.languages.d3d9.fixed_function import stand_in_for
from codemotion.languages.d3d9.reader import read
from codemotion.languages.language import Run, StandIn, Varyings
from codemotion.source import Diagnostic, ShaderError, Source, Stage
from codemotion.targets import Target


class Direct3D(AssemblyLanguage):
    name = "d3d9"

    def read(self, source: Source, start: int) -> AssemblyProgram:
        return read(source, start)

    def stand_in(self, fragment: AssemblyProgram) -> StandIn:
        return stand_in_for(fragment)

    def resolve(
        self, pairs: Sequence[tuple[AssemblyProgram | None, AssemblyProgram]], given: Assumptions
    ) -> Assumptions:
        for vertex, fragment in pairs:
            if error := _mismatch(vertex, fragment):
                raise error
        return super().resolve(pairs, given)

    def faults_in_loading(
        self, vertex: AssemblyProgram | None, fragment: AssemblyProgram | None, target: Target
    ) -> Iterator[Diagnostic]:
        if fragment and (error := _mismatch(vertex, fragment)):
            yield error.diagnostic
        for program in filter(None, (vertex, fragment)):
            for rule in _dialect(program).broken_rules():
                message = f"a runtime may refuse it, as it breaks the rule that {rule}"
                yield Diagnostic.warning(message, program.source, _dialect(program).shader.header)

    def runs(
        self,
        original: tuple[AssemblyProgram, AssemblyProgram],
        rewritten: tuple[AssemblyProgram, AssemblyProgram],
    ) -> Iterable[Run]:
        for run in super().runs(original, rewritten):
            error = None if _mismatch(*original) else _mismatch(*rewritten)
            faults = [error.message] if error else []
            for old, new in zip(original, rewritten, strict=True):
                broken = _dialect(new).violations() - _dialect(old).violations()
                faults += (f"it breaks the rule that {rule}" for rule in broken)
            yield Run(f"as the original does: {faults[0]}", run.original, None) if faults else run

    def varyings(self, program: AssemblyProgram) -> Varyings:
        dialect = _dialect(program)
        found = super().varyings(program) if program.instructions else _possible_varyings(dialect)
        return {(dialect.profile.major == 3, key): lanes for key, lanes in found.items()}


def _mismatch(vertex: AssemblyProgram | None, fragment: AssemblyProgram) -> ShaderError | None:
    ours, theirs = _dialect(fragment), _dialect(vertex or fragment)
    if (ours.profile.major == 3) == (theirs.profile.major == 3):
        return None
    message = (
        f"{ours.profile.name} cannot be bound with {theirs.profile.name}: "
        "vs_3_0 and ps_3_0 go only with each other"
    )
    return ShaderError.at(message, fragment.source, ours.shader.header)


def _possible_varyings(dialect: Direct3DDialect) -> Varyings:
    """For a skipped shader: it may still share a vertex or pixel shader with another pair."""
    if dialect.profile.stage is Stage.VERTEX:
        roles = (IoRole.TEXCOORD, IoRole.COLOR)
        return {Semantic(role, number): set(XYZW) for role in roles for number in range(16)}
    arguments = (a for statement in dialect.shader.statements for a in statement.arguments)
    inputs = (dialect.registers.get(a.bank, a.number) for a in arguments if a.bank in ("t", "v"))
    return {register.semantic: {X} for register in inputs}


def _dialect(program: AssemblyProgram) -> Direct3DDialect:
    assert isinstance(program.dialect, Direct3DDialect)
    return program.dialect
