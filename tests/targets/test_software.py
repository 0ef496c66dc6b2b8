"""What the measured costs make the optimizer choose. Timing itself belongs in bench/."""

import re
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import codemotion
from bench import fit_costs, gallery, glsl_gallery
from bench.generators.gaussians import VERTEX, gaussian
from codemotion.languages import language_of
from codemotion.targets import load_target


@pytest.mark.parametrize("taps", [3, 7, 15])
def test_llvmpipe_keeps_the_additions(taps):
    assert codemotion.optimize(VERTEX, gaussian(taps), target="llvmpipe").vertex == VERTEX


def test_softpipe_moves_seven_taps_without_swizzles():
    after = codemotion.optimize(VERTEX, gaussian(7), target="softpipe").after
    assert (after.instructions, after.swizzled_coordinates) == (14, 0)


def test_the_generated_programs_tell_every_price_apart():
    random, target = Random(1), load_target("llvmpipe")
    pairs = [fit_costs.generated_pair(random) for _ in range(20)]
    usages = [language_of(p.fragment).usage(p.vertex, p.fragment, target) for p in pairs]
    prices = dict(zip(fit_costs.RESOURCES, (0.5, 0.25, 0.375, 9, 0.75, 0.125, 3, 2), strict=True))
    times = np.array([3 + sum(p * usage[name] for name, p in prices.items()) for usage in usages])
    assert fit_costs.fit(usages, times)[0] == pytest.approx(prices)


def test_llvmpipe_moves_taps_that_each_load_a_parameter():
    result = gallery.optimized("sobel", "llvmpipe", promised=True)
    assert (result.before.parameter_lanes, result.after.parameter_lanes) == (16, 0)
    assert gallery.coordinate_arithmetic(result.fragment) == 0


@pytest.mark.parametrize(("price", "left"), [(0, 2), (20, 0)])
def test_the_price_of_a_uniform_decides_whether_glsl_taps_move(tmp_path, price, left):
    profile = tmp_path / "own.toml"
    costs = f"alu = 1\ninput_lanes = 2\nparameter_lanes = {price}"
    profile.write_text(f"version = 1\n[costs]\n{costs}\n")
    result = codemotion.optimize(*glsl_gallery.texts("sobel_helper"), target=str(profile))
    assert (result.before.parameter_lanes, result.after.parameter_lanes) == (2, left)


def test_a_bare_uniform_is_carried_only_where_loading_it_is_dear():
    texts = glsl_gallery.texts("sharpen_macro")
    result = codemotion.optimize(*texts, target="llvmpipe")
    assert (result.after.parameter_lanes, result.after.input_lanes) == (0, 5)
    assert result.evidence.proved
    assert "uniform float amount;" in codemotion.optimize(*texts, target="mali-g31").fragment


def test_softpipe_moves_fifteen_taps_too():
    result = codemotion.optimize(VERTEX, gaussian(15), target="softpipe")
    assert (result.before.alu, result.after.alu) == (30, 16)


def test_softpipe_steps_from_four_carried_taps_and_packs_none():
    result = gallery.optimized("disc", "softpipe", promised=False)
    fragment = result.fragment[result.fragment.index("!!ARBfp") :]
    starts = re.findall(r"ADD coord.xy, (fragment.texcoord\[\d]),", fragment)
    assert len(starts) == len(set(starts)) == 4
    assert (result.after.input_lanes, result.after.swizzled_coordinates) == (16, 0)
    assert result.evidence.proved


@pytest.mark.parametrize(
    ("first", "second", "copied"),
    [
        ("MOV a, fragment.texcoord[0];", "MOV b, fragment.texcoord[1];", 0),
        ("MOV a, fragment.texcoord[0];", "MOV b, fragment.texcoord[0].zwzw;", 2),
        ("ADD a, fragment.texcoord[0], 0.25;", "ADD b, fragment.texcoord[1], 0.5;", 0),
        ("ADD a, fragment.texcoord[0], 0.25;", "ADD b, fragment.texcoord[0], 0.5;", 2),
    ],
)
def test_softpipe_copies_each_coordinate_that_is_half_of_a_vector(first, second, copied):
    lookups = "TEX a, a, texture[0], 2D; TEX b, b, texture[0], 2D; ADD result.color, a, b;"
    fragment = codemotion.parse(f"!!ARBfp1.0\nTEMP a, b; {first} {second} {lookups} END")
    usage = language_of(fragment).usage(None, fragment, load_target("softpipe"))
    assert usage.swizzled_coordinates == copied


def test_a_later_round_reads_the_mirror_that_an_earlier_one_asked_for():
    vertex = "!!ARBvp1.0\nOPTION ARB_position_invariant;\n"
    vertex += "".join(f"MOV result.texcoord[{n}], vertex.texcoord[{n}];\n" for n in range(5))
    lines = ["!!ARBfp1.0", "TEMP at, tap, sum;", "TEX sum, fragment.texcoord[0], texture[0], 2D;"]
    for n in range(10):
        lines.append(f"MAD at, program.local[0], {n - 4.5}, fragment.texcoord[0];")
        lines.append(f"TEX tap, at, texture[0], 2D; MAD sum, tap, {(50 + 3 * n) / 1000}, sum;")
    lines += (f"MUL sum, sum, fragment.texcoord[{n}];" for n in range(1, 5))
    fragment = "\n".join([*lines, "MOV result.color, sum;", "END"])
    result = codemotion.optimize(
        vertex + "END", fragment, target="softpipe", assume="mirrored-parameters"
    )
    assert result.vertex.count("Moved here") == 2
    assert (len(result.todo), result.after.vertex_local_slots) == (1, 1)
    assert result.evidence.proved


def test_llvmpipe_pays_for_three_rows_and_three_columns_of_a_grid_of_taps():
    result = glsl_gallery.optimized("sobel_helper", "llvmpipe")
    assert (result.after.input_lanes, result.after.dependent_reads) == (6, 0)
    unmerged = replace(result.target, rules=replace(result.target.rules, linker_merges_lanes=False))
    assert (
        language_of(result.rewritten.fragment).usage(*result.rewritten, unmerged).input_lanes == 16
    )


def test_softpipe_collects_like_terms_to_save_a_multiply_add():
    vertex, fragment = glsl_gallery.texts("sharpen_macro")
    result = codemotion.optimize(vertex, fragment, target="softpipe")
    assert (result.before.multiply_adds > 4, result.after.multiply_adds) == (True, 4)
    assert result.evidence.proved
    stepped = fragment.replace(
        "= center + amount * (4.0 * center - around)",
        "= floor(center + amount * (4.0 * center - around))",
    )
    assert "4.0 * center" in codemotion.optimize(vertex, stepped, target="softpipe").fragment
