"""Checks that the author's text, copied to the vertex shader, computes what the plan carries.

A slice can go wrong, as when two branches change one variable. The proof would then drop the whole
rewrite. This finds it earlier, so that the varying can be printed from the graph instead.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from random import Random

import numpy as np

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Type, Values, walk
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.trace import nodes_of
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.rewriting.carrier_layout import NewVarying
from codemotion.languages.glsl.rewriting.moved_code import MovedCode, MovedCodeWriter

_POINTS = 12
_TOSSED_POINTS = 24  # further ones, at which comparisons come out at random
_COMPARISONS = {
    each: op for op in (ops.LESS, ops.AT_LEAST, ops.EQUAL) for each in (op, ops.FOR_INTEGERS[op])
}


def misspelled(
    pair: LoweredPair,
    writer: MovedCodeWriter,
    codes: Mapping[int, MovedCode],
    programs: Sequence[GlslShader],
) -> Iterator[NewVarying]:
    """`codes` are by the number of a build, and `programs` are the edited group."""
    seen = set()
    by_setting: dict[object, MovedCode | None] = {}
    for number, build in enumerate(pair.builds):
        assert build.vertex is not None
        code = by_setting.setdefault((build.vertex, build.setting), codes.get(number))
        edited, to_check = programs[build.vertex].units, code.to_check if code else {}
        for unit in (
            edited[each] for each in edited if to_check and each.agrees_with(build.setting)
        ):
            trace = pair.tracer.trace(unit)
            if (trace, build.trace) in seen:
                continue
            seen.add((trace, build.trace))
            reached = {reading.place for reading in build.trace.readings}
            written = {each.name: nodes_of(value) for each, value in trace.outputs.items()}
            for varying, values in to_check.items():
                if any(pair.addresses[site].place in reached for site in varying.readers):
                    wanted = pair.graph.substitute(writer.in_build(values, number), _vertex_value)
                    if not _agree(wanted, written.get(varying.name, ())):
                        yield varying


def _vertex_value(node: Node) -> Node | None:
    return node.args[0] if node.op is ops.INPUT and node.args else None


def _agree(wanted: Values, written: Values) -> bool:
    """A printed formula has its literals rounded and its signs moved, so it is only sampled."""
    if wanted == written or len(wanted) != len(written):
        return wanted == written
    nodes = list(walk((*wanted, *written)))
    compares = any(node.op in _COMPARISONS for node in nodes)
    for point in range(_POINTS + _TOSSED_POINTS * compares):
        known: dict[Node, float] = {}
        for node in nodes:
            if point >= _POINTS and node.op in _COMPARISONS:
                known[node] = _tossed(node, known, point)
            else:
                known[node] = _sampled(node, known, point)
        for a, b in zip(
            map(known.__getitem__, wanted), map(known.__getitem__, written), strict=True
        ):
            if not (
                math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-4) or (math.isnan(a) and math.isnan(b))
            ):
                return False
    return True


def _tossed(comparison: Node, known: Mapping[Node, float], point: int) -> float:
    """No random number meets `mode == 12`. Comparisons of equal numbers still come out alike."""
    a, b = (known[arg] for arg in comparison.args)
    op = _COMPARISONS[comparison.op]
    gap = abs(a - b) if op is ops.EQUAL else a - b
    holds = Random(f"{point} {gap:.3g}").random() < 0.5
    return float(holds != (op is ops.AT_LEAST))


def _sampled(node: Node, known: Mapping[Node, float], point: int) -> float:
    if node.op is ops.CONSTANT:
        return float(node.data.value)
    if node.op.evaluate is None:
        random = Random(node.id * _POINTS + point)
        return (
            random.choice((1, 1, -1)) * 2 ** random.uniform(-4, 4)
            if node.type is Type.FLOAT
            else random.randrange(2)
        )
    with np.errstate(all="ignore"):
        return float(node.op.evaluate(*(np.float64(known[arg]) for arg in node.args)))
