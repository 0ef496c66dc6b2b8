"""Builds share a trace of the fragment shader only if their varyings hold the same values."""

import pytest

from codemotion.ir.graph import Graph
from codemotion.languages.glsl.lowering.trace_builds import BuildTracer
from codemotion.languages.glsl.reading import read
from codemotion.source import Source, Stage
from tests.support.glsl_pairs import VERTEX, fragment


@pytest.mark.parametrize(
    ("statement", "traces"),
    [("vec2 copy = coordinate; uv = copy;", 1), ("uv = coordinate.yx;", 2)],
)
def test_partners_share_a_trace_if_they_write_the_same(statement, traces):
    texts = VERTEX, VERTEX.replace("uv = coordinate;", statement)
    partners = {n: read(Source(text, f"{n}.vert"), Stage.VERTEX) for n, text in enumerate(texts)}
    text = fragment("gl_FragColor = texture2D(image, uv + texel);")
    program = read(Source(text, "a.frag"), Stage.FRAGMENT)
    builds = BuildTracer(Graph(), {}, lambda _: True).builds(program, partners)
    assert len({build.vertex_trace for build in builds}) == 2
    assert len({build.trace for build in builds}) == traces
