"""What moves around loops that cannot be unrolled, and how integer arithmetic moves."""

import pytest

import codemotion
from bench.random_pairs import run_trial
from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph
from codemotion.languages.glsl.lowering.statements import StatementTracer
from codemotion.languages.glsl.reading import read
from codemotion.source import Source, Stage
from codemotion.source.limits import MAX_TRACED_VALUES
from tests.support.glsl_pairs import VERTEX, fragment, in_version, rewritten

TAP = "texture2D(image, uv + texel * 3.0)"
DECLARED = "uniform int count, mode, now, start; uniform bool flag;"


def moved(driver, body, version=None, **options):
    pair = VERTEX, fragment(body, DECLARED)
    pair = [in_version(text, version) if version else text for text in pair]
    result = rewritten(driver, *pair, **options)
    assert not result.changed or result.evidence.proved
    return result


def searching(inside="", bound="count", before="", after=""):
    return f"""vec4 sum = vec4(0.0); vec2 p = uv; {before}
    for (int i = 0; i < {bound}; i++) {{
        vec4 found = texture2D(image, p);
        if (found.a < 0.2) break;
        sum += found; p += texel; {inside}
    }}
    {after} gl_FragColor = sum;"""


@pytest.mark.parametrize("bound", ["count", "3"])
@pytest.mark.parametrize(
    "parts",
    [
        {"before": f"sum = {TAP};"},
        {"after": f"sum += {TAP};"},
        {"inside": f"sum += {TAP};"},
        {"inside": "vec2 q = uv + texel * 3.0; sum += texture2D(image, q);"},
        {
            "before": "vec4 q = vec4(uv, 0.0, 0.0);",
            "inside": "q.z += found.r;",
            "after": "sum += q.z * texture2D(image, q.xy + texel * 3.0);",
        },
    ],
    ids=["before", "after", "invariant", "local", "other lanes"],
)
def test_work_moves_around_a_loop_with_a_break(driver, parts, bound):
    result = moved(driver, searching(bound=bound, **parts))
    assert "3.0" in result.vertex
    assert "3.0" not in result.fragment


@pytest.mark.parametrize(
    "parts",
    [
        {"before": "p = uv + texel * 3.0;"},
        {"inside": "p += uv * 3.0 + texel;"},
        {"inside": f"sum += {TAP};", "after": "sum = floor(sum * 4.0);"},
        {
            "before": "vec2 a = uv, b = uv;",
            "inside": "sum.xy += floor(a); a = b; b = uv * 3.0 + texel;",
        },
    ],
    ids=["start", "next iteration", "after the loop", "two iterations on"],
)
def test_what_reaches_a_step_through_a_loop_stays(driver, parts):
    assert "3.0" not in moved(driver, searching(**parts)).vertex


def test_work_moves_out_of_a_switch(driver):
    body = f"""vec4 sum = vec4(0.0);
    switch (mode) {{
        case 1: sum = {TAP};
        default: sum += 0.25; break;
        case 2: sum = texture2D(image, uv - texel * 3.0);
    }}
    gl_FragColor = sum;"""
    assert "3.0" not in moved(driver, body, "330").fragment


@pytest.mark.parametrize(
    ("factor", "spelling"),
    [
        ("float(now - start)", "float(now - start)"),
        ("float(-now * 2 + 1)", "float(-now * 2 + 1)"),
        ("float(now + 20000 - (start + 20001))", "float(now + 20000 - (start + 20001))"),
        ("(mode == 12 ? amount : 2.0)", "mode == 12"),
        ("float(int(amount) + int(flag))", "int(flag)"),
        ("float((flag ? now : start) - 1)", "float((flag ? now : start) - 1)"),
        ("float(abs(now) - min(start, 3))", "float(abs(now) - min(start, 3))"),
        ("float(sign(now) * 2)", "float(sign(now) * 2)"),
    ],
)
def test_moved_integer_arithmetic_is_integer_arithmetic(driver, factor, spelling):
    body = f"gl_FragColor = texture2D(image, uv + texel * {factor});"
    assert spelling in moved(driver, body, "330").vertex


@pytest.mark.parametrize("factor", ["now - start", "max(now, start) - 1", "int(amount) - now"])
def test_the_host_is_not_asked_for_integer_arithmetic(driver, factor):
    body = f"gl_FragColor = texture2D(image, uv + texel * float({factor}));"
    result = moved(driver, body, "330", assume="host-precomputes")
    assert result.gain_from_motion
    assert not any("now" in task.inputs for task in result.todo)


@pytest.mark.parametrize(
    "shape", [(1000, 1, ""), (200, 200, ""), (1000, 1, "if (sum.a > 0.5) break;")]
)
def test_a_loop_that_is_too_long_is_given_up_early(shape):
    body = """vec4 sum = vec4(0.0);
    for (int i = 0; i < {}; i++) {{
        for (int j = 0; j < {}; j++) sum = sum * sum + texture2D(image, sum.xy * float(i + j));
        {}
    }}
    gl_FragColor = sum;"""
    unit, *_ = read(Source(fragment(body.format(*shape)), "a.frag"), Stage.FRAGMENT).units.values()
    graph = Graph()
    executor = StatementTracer(graph, lambda each: (graph.node(ops.UNDEFINED),) * each.type.size)
    assert executor.run(unit).feedback
    assert executor.spent < MAX_TRACED_VALUES // 10


def test_an_integer_that_moved_code_needs_twice_gets_a_local(driver):
    assert not run_trial(driver, "glsl", 20123).failure


def test_a_shader_that_is_skipped_says_where():
    body = "float x = uv.x;\n    x += (x = 2.0);\n    gl_FragColor = vec4(x);"
    text = fragment(body)
    (warning,) = codemotion.optimize(VERTEX, text).warnings
    assert "x += (x = 2.0)" in text.splitlines()[warning.location.line - 1]


@pytest.mark.parametrize(("size", "moves"), [(4, True), (5, False)])
def test_a_negative_quotient_bounds_a_loop_only_if_it_is_exact(size, moves):
    body = f"""const int N = {size}; vec4 c = vec4(0.0);
    for (int i = -N / 2; i <= N / 2; i++) c += texture2D(image, uv + float(i) * texel);
    gl_FragColor = c;"""
    assert (codemotion.optimize(VERTEX, fragment(body)).gain_from_motion > 0) == moves


def test_a_product_with_minus_one_is_not_worth_a_varying():
    body = "gl_FragColor = max(texture2D(image, uv), -1.0 * amount);"
    assert not codemotion.optimize(VERTEX, fragment(body)).changed
    assert codemotion.optimize(VERTEX, fragment(body.replace("-1.0", "-3.0"))).changed
