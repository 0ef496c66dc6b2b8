"""What `check` learns of a GLSL pair, or of one shader alone: its usage, and whether it links."""

from collections.abc import Iterator
from typing import NamedTuple

from codemotion.ir.graph import Graph
from codemotion.ir.promises import Assumptions
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.counting import count_vertex_work
from codemotion.languages.glsl.interface import all_nodes
from codemotion.languages.glsl.link_errors import link_errors
from codemotion.languages.glsl.lowering.builds import Tracer
from codemotion.languages.glsl.lowering.trace import TooHard
from codemotion.languages.glsl.pairings import Pairing, on_target, pairings
from codemotion.languages.glsl.program import Program
from codemotion.languages.glsl.reading.versions import HIGH_PRECISION
from codemotion.languages.glsl.resources import Change, Resources
from codemotion.languages.glsl.rewriter import GlslRewriter
from codemotion.languages.glsl.tree import Configuration, Unit, Variable
from codemotion.languages.language import Group, Link
from codemotion.source import Diagnostic, Span
from codemotion.source.headroom import headroom
from codemotion.targets import Target, Usage


class Inspection(NamedTuple):
    usage: Usage
    skipped: Diagnostic | None = None  # set if the usage is only a part of it
    link_faults: tuple[Diagnostic, ...] = ()


@headroom()
def inspect(vertex: Program | None, fragment: Program | None, target: Target) -> Inspection:
    if vertex and fragment and not pairings(vertex, fragment):
        message = f"it compiles as no version of GLSL that {vertex.source.name} does"
        return Inspection(
            Usage(), link_faults=(Diagnostic.error(message, fragment.source, Span(0, 0)),)
        )
    if fragment:
        group = Group((fragment, vertex), (Link(1 if vertex else None, 0),))
        rewriter = GlslRewriter(group, Graph(), Assumptions(), target)
        lowered = rewriter.lowered
        found = Inspection(rewriter.usage[0], lowered.warnings[0] if lowered.is_abandoned else None)
    else:
        assert vertex
        found = _alone(vertex, target)
    return found._replace(link_faults=tuple(_link_faults(vertex, fragment, target)))


def _alone(vertex: Program, target: Target) -> Inspection:
    """Some partner may read every output."""
    counts, skipped = Resources(vertex, None, target).usage(Change()), None
    try:
        if not vertex.is_exhaustive:
            raise TooHard("it has too many configurations to read them all")
        tracer = Tracer(Graph(), {}, lambda _: True)
        traces = (tracer.trace(unit, None, True) for unit in dict.fromkeys(vertex.units.values()))
        counts["vertex_instructions"] = max(count_vertex_work(t, t.outputs) for t in traces)
    except TooHard as why:
        skipped = Diagnostic.warning(f"left as it is, because {why}", vertex.source, why.span)
    return Inspection(Usage(**counts), skipped)


def _link_faults(
    vertex: Program | None, fragment: Program | None, target: Target
) -> Iterator[Diagnostic]:
    if not (vertex and fragment):
        return
    every = pairings(vertex, fragment)
    seen = set()
    for pairing in sorted(_judged(every, target), key=_lacks_highp):
        configuration, first, second = pairing
        assert first
        assert second
        for variable, fault in link_errors(first, second, configuration):
            if fault not in seen:
                seen.add(fault)
                message = f"{fault} (as {_describe(configuration)})"
                place = fragment.source, _place(variable, second)
                if _lacks_highp(pairing):
                    yield Diagnostic.warning(f"on a GPU with no highp, {message}", *place)
                else:
                    yield Diagnostic.error(message, *place)


def _lacks_highp(pairing: Pairing) -> bool:
    """ES 1.00 allows such a GPU, but few hosts have to run on one."""
    return (HIGH_PRECISION, None) in pairing.configuration.macros


def _judged(every: list[Pairing], target: Target) -> list[Pairing]:
    """Unless the target says so, ES is not asked of a text that is desktop GLSL as well."""
    if target.es_version:
        return on_target(every, target) or every
    return [each for each in every if not each.configuration.es] or every


def _place(variable: Variable, unit: Unit) -> Span:
    """Its declaration, or the first mention of one that is built in."""
    names = (node for node in all_nodes(unit) if isinstance(node, tree.Name))
    return variable.span or min(name.span for name in names if name.variable is variable)


def _describe(configuration: Configuration) -> str:
    defined = [
        name if value == "1" else f"{name}={value}"
        for name, value in configuration.macros
        if value is not None
    ]
    version = f"GLSL {'ES ' * configuration.es}{configuration.version / 100:.2f}"
    return f"{version} with {', '.join(defined)}" if defined else version
