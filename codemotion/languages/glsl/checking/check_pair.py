"""What `check` learns of a GLSL pair, or of one shader alone: its usage, and whether it links."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import starmap

from codemotion.ir.graph import Graph
from codemotion.ir.promises import Assumptions
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.checking.branch_search import BranchSearch, Choice
from codemotion.languages.glsl.checking.compile_errors import compile_errors
from codemotion.languages.glsl.checking.link_errors import link_errors
from codemotion.languages.glsl.checking.stage_errors import stage_errors
from codemotion.languages.glsl.linking.unit_pairs import (
    UnitPair,
    compiles_on,
    on_target,
    other_branches,
    unit_pairs,
    unit_pairs_under,
)
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.lowering.trace_builds import BuildTracer
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.resources.instruction_count import count_vertex_work
from codemotion.languages.glsl.resources.pair_usage import Resources, UsageChange, usage_of
from codemotion.languages.glsl.rewriting.lower_and_draft import GlslRewriter
from codemotion.languages.glsl.tree import Configuration, Unit, Variable, edits_a_switch
from codemotion.languages.glsl.tree_queries import all_nodes
from codemotion.languages.language import Group, Inspection, Link
from codemotion.source import Diagnostic, Location, Span
from codemotion.source.recursion import deep_recursion
from codemotion.targets import Target, Usage


@deep_recursion()
def inspect(vertex: GlslShader | None, fragment: GlslShader | None, target: Target) -> Inspection:
    programs = [program for program in (vertex, fragment) if program]
    faults = [fault for program in programs for fault in _es_compile_errors(program, target)]
    usual = unit_pairs(vertex, fragment)
    if not usual:
        message = f"it compiles as no version of GLSL that {programs[0].source.name} does"
        faults += [Diagnostic.error(message, programs[1].source, Span(0, 0))] * (not faults)
        return Inspection(Usage(), None, tuple(faults))
    usage, skipped = (
        _of_pair(vertex, fragment, target) if fragment else _of_vertex(programs[0], target)
    )
    searches = list(map(BranchSearch, programs))
    skipped = skipped or next((each.skipped for each in searches if each.skipped), None)
    reaching = [choice for each in searches for choice in each.choices.values()]
    others = _under_other_macros(vertex, fragment, target, reaching)
    counts = Counter(asdict(usage))
    for pair in (*on_target(usual, target), *others):
        counts |= usage_of(pair, target)
    # A user who edits a switch may well edit the other stage's too.
    every = [each for each in (*usual, *others) if not edits_a_switch(each.configuration.macros)]
    every = sorted(on_target(every, target), key=lambda each: _lacks_highp(each.configuration))
    judged = _pairs_to_check(every, target)
    for program in programs:
        faults += starmap(_fault, compile_errors(program, judged, every))
    faults += _link_faults(judged, vertex, fragment, target)
    return Inspection(Usage(**counts), skipped, tuple(dict.fromkeys(faults)))


def _of_pair(
    vertex: GlslShader | None, fragment: GlslShader, target: Target
) -> tuple[Usage, Diagnostic | None]:
    group = Group((fragment, vertex), (Link(1 if vertex else None, 0),))
    rewriter = GlslRewriter(group, Graph(), Assumptions(), target)
    lowered = rewriter.lowered
    return rewriter.usage[0], lowered.warnings[0] if lowered.is_abandoned else None


def _of_vertex(vertex: GlslShader, target: Target) -> tuple[Usage, Diagnostic | None]:
    """Counts the work for every output, since some partner may read it."""
    try:
        if not vertex.is_exhaustive:
            raise UnsupportedError("it is too long to read in all of its configurations")
        tracer = BuildTracer(Graph(), {}, lambda _: True)
        traces = (tracer.trace(unit) for unit in dict.fromkeys(vertex.units.values()))
        return Usage(vertex_instructions=max(count_vertex_work(t, t.outputs) for t in traces)), None
    except UnsupportedError as why:
        return Usage(), Diagnostic.warning(f"left as it is, because {why}", vertex.source, why.span)


def _under_other_macros(
    vertex: GlslShader | None, fragment: GlslShader | None, target: Target, choices: list[Choice]
) -> list[UnitPair]:
    """Each open macro changed alone, each choice, then all changes that raised the usage."""
    programs = [program for program in (vertex, fragment) if program]
    usual = {macro for each in programs for c in each.units for macro in c.macros}
    changes = [set(c.macros) - usual for each in programs for c in other_branches(each)]
    changes += (set(each.items()) for each in choices)
    found: list[UnitPair] = []
    together: dict[str, str | None] = {}
    least = Resources(vertex, fragment, target).usage(UsageChange())
    for macros in map(dict, dict.fromkeys(map(frozenset, changes))):
        found += (some := unit_pairs_under(macros, vertex, fragment, target))
        if any(usage_of(each, target) - least for each in some):
            together |= macros
    return found + (unit_pairs_under(together, vertex, fragment, target) if together else [])


def _es_compile_errors(program: GlslShader, target: Target) -> Iterator[Diagnostic]:
    """Why an OpenGL ES target does not compile a text that is valid in some other way."""
    if not target.es_version:
        return
    has_none = not any(compiles_on(each, target) for each in program.units)
    refused = [c for c in program.compile_errors if compiles_on(c, target)]
    refused = [c for c in refused if not edits_a_switch(c.macros)]
    seen: set[Location] = set()
    for configuration in sorted(refused, key=_lacks_highp):
        error = program.compile_errors[configuration]
        is_first = has_none and not seen
        if error.location not in seen and (is_first or "needs a precision" in error.message):
            seen.add(error.location)
            yield _fault(error, configuration)
    if has_none and not refused:
        version = Configuration(*next(iter(program.units))[:2]).describe()
        message = f"checked as {version}, which target {target.name} does not compile"
        yield Diagnostic.warning(message, program.source, Span(0, 0))


def _link_faults(
    some: list[UnitPair], vertex: GlslShader | None, fragment: GlslShader | None, target: Target
) -> Iterator[Diagnostic]:
    seen = set()
    for configuration, first, second in some:
        between = link_errors(first, second, configuration) if first and second else ()
        for program, unit, faults in ((vertex, first, ()), (fragment, second, between)):
            if not (program and unit):
                continue
            for variable, fault in (*stage_errors(unit, configuration, target), *faults):
                if (unit.stage, fault) not in seen:
                    seen.add((unit.stage, fault))
                    error = Diagnostic.error(fault, program.source, _place(variable, unit))
                    yield _fault(error, configuration)


def _fault(error: Diagnostic, configuration: Configuration) -> Diagnostic:
    message = f"{error.message} (as {configuration.describe()})"
    if _lacks_highp(configuration):
        return replace(error, severity="warning", message=f"on a GPU with no highp, {message}")
    return replace(error, message=message)


def _lacks_highp(configuration: Configuration) -> bool:
    """ES 1.00 allows such a GPU, but few hosts have to run on one."""
    return (tree.HIGH_PRECISION, None) in configuration.macros


def _pairs_to_check(some: list[UnitPair], target: Target) -> list[UnitPair]:
    """Unless the target says so, ES is not asked of a text that is desktop GLSL as well."""
    if target.es_version:
        return some
    return [each for each in some if not each.configuration.es] or some


def _place(variable: Variable, unit: Unit) -> Span:
    """Its declaration, or the first mention of one that is built in."""
    names = (node for node in all_nodes(unit) if isinstance(node, tree.Name))
    return variable.span or min(name.span for name in names if name.variable is variable)
