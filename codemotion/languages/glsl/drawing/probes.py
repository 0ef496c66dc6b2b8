"""Copies of GLSL shaders that show what the driver alone can do to a picture.

Every name that they add starts with `codemotion_`, since the user's macros are still in force.
"""

from dataclasses import replace

from codemotion.languages.glsl.program import Program
from codemotion.languages.glsl.tree import Builtin, Expression, Unit, descendants
from codemotion.languages.glsl.types import Base
from codemotion.source import Edit, Source, Span, apply_edits

FACTORS = "codemotion_factors"  # a uniform vec4 close to 1

# The factors' last bits seed a pattern, and their sign turns it over, as the judge's two nudges
# need. The pattern differs between taps a texel apart, but lookups at one place round alike.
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
_SENDING_CANARY = """
#undef main
noperspective out float codemotion_canary;
void main() { codemotion_main(); codemotion_canary = float(gl_VertexID); }
"""
_SHOWING_CANARY = """
noperspective in float codemotion_canary; out vec4 codemotion_shown;
void main() { codemotion_shown = vec4(!isnan(codemotion_canary)); }
"""


def with_rounded_lookups(program: Program, unit: Unit, es: bool) -> Program | None:
    """Moves the coordinate of each lookup in the main file by an error of its own.

    Taps that are computed from one coordinate all shift together when that is nudged. Once they
    are carried, each rounds its own way, and a filter that compares neighbours feels only that.
    Only the copy's text is its own, not its units. None if there is no such lookup.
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


def with_canary(vertex: str) -> tuple[str, str]:
    """A pair that draws 0 where a finite `noperspective` varying arrives as NaN.

    Mesa's software clipper does that to some triangles, and to all such varyings alike.
    """
    version, _, body = vertex.partition("\n")
    renamed = f"{version}\n#define main codemotion_main\n{body}\n"
    return renamed + _SENDING_CANARY, version + _SHOWING_CANARY
