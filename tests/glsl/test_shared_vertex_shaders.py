"""The partners of one vertex shader share its rows and its carriers."""

import pytest

import codemotion
from tests.support.glsl_pairs import VERTEX, fragment


def taps(offsets):
    """Each takes a whole row."""
    terms = (f"sin(uv.xyyx * {weight} + vec4({k}.0, 0.5, {k}.25, 0.1))" for k, weight in offsets)
    return fragment(f"gl_FragColor = {' * '.join(terms)};")


def optimized(vertex=VERTEX, **fragments):
    texts = {"v": vertex, **fragments}
    results = codemotion.optimize_group(texts, [("v", name) for name in fragments])
    assert not any(each.warnings for each in results)
    again = {"v": results[0].vertex} | {
        n: r.fragment for n, r in zip(fragments, results, strict=True)
    }
    assert not any(
        r.changed for r in codemotion.optimize_group(again, [("v", n) for n in fragments])
    )
    return dict(zip(fragments, results, strict=True))


LIGHT = taps((k, "2.0") for k in range(1, 8))
HEAVY = taps((k, "(amount * amount + texel.x * 3.0)") for k in range(11, 13)).replace(
    "uv.xyyx", "((uv.xyyx + amount) * texel.y + texel.x)"
)


@pytest.mark.parametrize("order", [("light", "heavy"), ("heavy", "light")])
def test_rows_go_to_the_greatest_gain_in_any_order(order):
    alone = codemotion.optimize(VERTEX, HEAVY).gain_from_motion
    assert codemotion.optimize(VERTEX, LIGHT).after.interpolators == 8
    results = optimized(**{name: {"light": LIGHT, "heavy": HEAVY}[name] for name in order})
    assert results["heavy"].gain_from_motion == alone > 2
    assert results["light"].gain_from_motion == 5


def test_small_varyings_of_several_partners_outweigh_one_row():
    small = {
        f"small{k}": fragment(f"gl_FragColor = texture2D(image, uv) * sin(amount * {k}.5 + 1.0);")
        for k in range(1, 7)
    }
    results = optimized(light=LIGHT, **small)
    assert all(results[name].gain_from_motion > 1 for name in small)
    assert results["light"].gain_from_motion >= 5


def test_every_lane_of_the_last_row_is_given_out():
    body = "gl_FragColor = texture2D(image, uv) * sin(sin(sin(amount * %d.5 + 1.0)));"
    small = {f"small{k}": fragment(body % k) for k in range(1, 33)}
    gains = [each.gain_from_motion > 0 for each in optimized(**small).values()]
    assert sum(gains) == 8 * 4 - 2  # `uv` has two


def test_partners_share_a_carrier_when_no_row_is_left():
    results = optimized(a=LIGHT, b=LIGHT.replace(") * sin", ") + sin"))
    assert [each.gain_from_motion for each in results.values()] == [7, 7]
    assert results["a"].vertex.count("varying") == 8


def test_a_shared_carrier_keeps_the_name_that_both_authors_gave_it():
    body = "vec2 north = uv + texel; gl_FragColor = texture2D(image, north)"
    results = optimized(a=fragment(f"{body};"), b=fragment(f"{body}.bgra;"))
    assert results["a"].vertex.count("uv + texel") == 1
    assert all("varying vec2 north;" in each.fragment for each in results.values())


def test_a_carrier_is_not_shared_where_a_local_would_hide_it():
    first = fragment("vec2 north = uv + texel; gl_FragColor = texture2D(image, north);")
    second = fragment("float north = amount; gl_FragColor = texture2D(image, uv + texel) * north;")
    results = optimized(a=first, b=second)
    assert results["b"].changed
    assert "varying vec2 north" not in results["b"].fragment


def test_a_clash_names_the_uniform_and_both_declarations():
    first = fragment("gl_FragColor = texture2D(image, uv * radius);", "uniform float radius;")
    second = fragment("gl_FragColor = vec4(radius);", "uniform int radius;")
    product, lookup = sorted(optimized(a=first, b=second)["a"].steps, key=lambda s: len(s.text))
    assert product.details == (
        "'uniform float radius' at a:5 differs from 'uniform int radius' at b:5",
    )
    assert (lookup.reason, lookup.coordinate_reason) == ("lookup", "uniform-clash")
