"""Finds the programs that the analyses cannot follow, which must stay as they are."""

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph
from codemotion.ir.plan import Plan
from codemotion.ir.promises import TexelAxes
from codemotion.ir.sites import Listing, Lowered, VertexStage, Work, WorkKind
from codemotion.languages.assembly.analysis.resource_usage import count_original
from codemotion.languages.assembly.control_flow import (
    DEEPEST_CALL,
    ControlFlowGraph,
    is_straight_line,
)
from codemotion.languages.assembly.program import AssemblyProgram, Instruction, RegFile
from codemotion.languages.assembly.revision import Revision
from codemotion.languages.assembly.rewriting.rewriter import AssemblyDraft, link_usage
from codemotion.languages.language import Group
from codemotion.source import Diagnostic, Span, Stage
from codemotion.targets import Target


def skip_warning(program: AssemblyProgram) -> Diagnostic | None:
    """The warning for a program that must stay as it is, at the text that is the cause."""

    def warning(why: str, span: Span | None = None) -> Diagnostic:
        span = span or Span(program.span.start, program.span.start)
        return Diagnostic.warning(f"left as it is, because {why}", program.source, span)

    if program.skip_reason:
        return warning(program.skip_reason)
    for instruction in program.instructions:
        if why := _obstacle(instruction, program.stage):
            return warning(why, instruction.span)
    if (
        not is_straight_line(program.instructions)
        and ControlFlowGraph(program.instructions).may_overflow()
    ):
        call = next(each for each in program.instructions if each.opcode.name == "CAL")
        why = f"its calls may nest more than {DEEPEST_CALL} deep, which ends it early"
        return warning(why, call.span)
    return None


def _obstacle(instruction: Instruction, stage: Stage) -> str | None:
    if instruction.opcode.name in ("PUSHA", "POPA"):
        return "it keeps addresses on the call stack"
    if instruction.destination and instruction.destination.relative:
        return "it picks the output to write at run time"
    for operand in instruction.operands:
        elements = operand.register.elements
        if stage is Stage.FRAGMENT and elements and elements[0].file is RegFile.INPUT:
            return "it picks the input to read at run time"
        is_row = operand.implied and instruction.opcode.name.startswith(("M3", "M4"))
        if is_row and operand.register.file is RegFile.TEMPORARY:
            return "it keeps a matrix in temporaries"
    return None


class SkippingRewriter:
    """The rewriter of a group that has such a program. It offers no site to replace."""

    texel_axes: TexelAxes = ()

    def __init__(self, group: Group, graph: Graph, target: Target) -> None:
        self._revisions = {
            index: Revision(each, each.instructions, (), count_original(each, target.rules))
            for index, each in enumerate(group.programs)
        }
        self.usage = link_usage(group, self._revisions, target.rules)
        unknown = (graph.node(ops.OPAQUE),)
        listings = []
        for index, program in enumerate(group.programs):
            works = tuple(
                Work(position, each.span, WorkKind.ARITHMETIC, unknown, ())
                for position, each in enumerate(program.instructions)
            )
            listings.append(Listing(index, program.stage, works, (), works, (), ()))
        warnings = tuple(filter(None, map(skip_warning, group.programs)))
        self.lowered = Lowered(
            graph, tuple(listings), (), VertexStage(frozenset()), warnings, is_abandoned=True
        )

    def parameter_names(self, index: int) -> frozenset[str]:
        return frozenset()

    def draft(self, plan: Plan) -> AssemblyDraft:
        return AssemblyDraft(self.usage, (), frozenset(), self._revisions)
