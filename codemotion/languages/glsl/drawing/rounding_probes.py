"""Instrumented copies of GLSL shaders, which measure the driver's rounding and its NaNs.

Every name that they add starts with `codemotion_`, since the user's macros are still in force.
"""

from dataclasses import replace

from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.tree import Builtin, Expression, Unit, descendants
from codemotion.languages.glsl.types import Base
from codemotion.source import Edit, Source, Span, apply_edits

FACTORS = "codemotion_factors"  # a uniform vec4 close to 1

# The error is a pseudo-random function of the coordinate, so taps a texel apart get different ones
# and lookups at one place get the same. It changes sign with `factors - 1`, as the judge requires.
# A coordinate near zero rounds as a larger one does, since wrapping adds 1 to a negative one.
_ROUNDING = """
uniform {p} vec4 {factors};
{p} vec4 {rounded}({p} vec4 {at}) {{
    {p} float codemotion_phase = 2e9 * dot({at}, abs({factors} - 1.0));
    {p} vec4 codemotion_error = ({factors} - 1.0) * max(abs({at}), 0.0625);
    return {at} + codemotion_error * cos(codemotion_phase + vec4(0.0, 1.0, 2.0, 3.0));
}}
{p} vec3 {rounded}({p} vec3 {at}) {{ return vec3({rounded}(vec4({at}, 0.0))); }}
{p} vec2 {rounded}({p} vec2 {at}) {{ return vec2({rounded}(vec4({at}, 0.0, 0.0))); }}
{p} float {rounded}({p} float {at}) {{ return float({rounded}(vec4({at}, 0.0, 0.0, 0.0))); }}
"""
_ROUNDED = "codemotion_rounded"
# A literal would never reach the clipper: the linker hands it straight to the fragment shader.
_SENDING_TEST_VARYING = """
#undef main
noperspective out float codemotion_finite;
void main() { codemotion_main(); codemotion_finite = float(gl_VertexID); }
"""
_SHOWING_TEST_VARYING = """
noperspective in float codemotion_finite; out vec4 codemotion_shown;
void main() { codemotion_shown = vec4(!isnan(codemotion_finite)); }
"""


def with_rounded_lookups(program: GlslShader, unit: Unit, es: bool) -> GlslShader | None:
    """Moves the coordinate of each lookup in the main file by an error of its own.

    Taps that are computed from one coordinate all shift together when that is nudged. Once they
    are carried, each rounds its own way, and a filter that compares neighbours feels only that.
    The copy has new text, but keeps the original's units. None if there is no such lookup.
    """
    calls = (node for function in unit.functions for node in descendants(function.body))
    spans = {at.place.span for call in calls if (at := _coordinate(call)) and at.place}
    if not spans:
        return None
    start = unit.functions[0].span.start
    prelude = _ROUNDING.format(
        p="highp" * es, factors=FACTORS, rounded=_ROUNDED, at="codemotion_at"
    )
    edits = [Edit(Span(start, start), prelude)]
    for first, last in sorted(spans):
        edits += Edit(Span(first, first), f" {_ROUNDED}("), Edit(Span(last, last), ")")
    return replace(program, source=Source(apply_edits(program.text, edits), program.source.name))


def _coordinate(node: object) -> Expression | None:
    match node:
        case Builtin(arguments=(sampler, at, *_)) if sampler.type.base is Base.SAMPLER:
            return at if at.type.base is Base.FLOAT else None
    return None


def with_nan_test(vertex: str) -> tuple[str, str]:
    """A pair that draws 0 where a finite `noperspective` varying arrives as NaN.

    Mesa's software clipper does that to some triangles, and to all such varyings alike.
    """
    version, _, body = vertex.partition("\n")
    renamed = f"{version}\n#define main codemotion_main\n{body}\n"
    return renamed + _SENDING_TEST_VARYING, version + _SHOWING_TEST_VARYING
