"""A copy of a GLSL fragment shader that shows how far rounding can move its picture.

Taps that are computed from one coordinate all shift together when that coordinate is nudged. Once
they are carried, each rounds its own way, and a filter that compares neighbours feels only that
difference. So the copy scales the coordinate of every lookup that it runs by a factor of its own.
"""

from dataclasses import replace

from codemotion.languages.glsl.program import Program
from codemotion.languages.glsl.tree import Builtin, Expression, Unit, descendants
from codemotion.languages.glsl.types import Base
from codemotion.source import Edit, Source, Span, apply_edits

FACTORS = "codemotion_factors"  # a uniform vec4 close to 1

# The factors' last bits seed the pattern, and their sign turns it over, as the judge's two nudges
# need.
_PRELUDE = """
uniform {p} vec4 {factors}; {p} float codemotion_lookups = 0.0;
{p} vec4 codemotion_rounded({p} vec4 at) {{
    {p} vec4 error = {factors} - 1.0; codemotion_lookups += 1.0;
    return at * (1.0 + error * cos(codemotion_lookups * 8e6 * abs(error.wzyx)));
}}
{p} vec3 codemotion_rounded({p} vec3 at) {{ return codemotion_rounded(at.xyzz).xyz; }}
{p} vec2 codemotion_rounded({p} vec2 at) {{ return codemotion_rounded(at.xyyy).xy; }}
{p} float codemotion_rounded({p} float at) {{ return codemotion_rounded(vec4(at)).x; }}
"""


def with_rounded_lookups(program: Program, unit: Unit, es: bool) -> Program | None:
    """None if there is no lookup to instrument. Only the copy's text is its own, not its units."""
    calls = (node for function in unit.functions for node in descendants(function.body))
    spans = {at.place.span for call in calls if (at := _coordinate(call)) and at.place}
    if not spans:
        return None
    start = unit.functions[0].span.start
    prelude = _PRELUDE.format(p="highp" * es, factors=FACTORS)
    edits = [Edit(Span(start, start), prelude)]
    for first, last in sorted(spans):
        edits += Edit(Span(first, first), " codemotion_rounded("), Edit(Span(last, last), ")")
    return replace(program, source=Source(apply_edits(program.text, edits), program.source.name))


def _coordinate(node: object) -> Expression | None:
    match node:
        case Builtin(arguments=(sampler, at, *_)) if sampler.type.base is Base.SAMPLER:
            return at if at.type.base is Base.FLOAT else None
    return None
