"""Random and real shaders, with MojoShader as the judge."""

import re

import pytest

import codemotion
from bench.corpus.real_d3d9 import bytecode_in, real_pairs, real_shaders
from bench.generators.random_d3d9 import as_bytecode, random_pair
from tests.support import mojoshader

PROMISES = (
    (),
    ("mirrored-parameters",),
    ("exclusive-pair", "smooth-colors", "tolerant-steps"),
    ("host-precomputes",),
    ("mirrored-parameters", "host-precomputes", "finite-values", "exclusive-pair"),
)


@pytest.mark.parametrize("form", [str, as_bytecode])
def test_random_pairs_draw_the_same_through_mojoshader(driver, form):
    confirmed = 0
    for seed in range(20) if form is str else (*range(20, 39), 190):  # 190 has a swizzled cmp
        pair = tuple(map(form, random_pair(seed)))
        result = codemotion.optimize(*pair, assume=PROMISES[seed % len(PROMISES)])
        assert not [each for each in result.warnings if "because" in each.message], seed
        assert not result.target.violations(result.before, result.after), seed
        difference = mojoshader.compare(driver, *pair, result)
        assert difference.verdict != "different", (seed, difference.message)
        confirmed += result.changed and difference.same
    assert confirmed >= 12


def test_every_real_shader_is_read_and_counted_as_fxc_counts_it():
    counted = 0
    for name, stage, text in real_shaders():
        program = codemotion.parse(text, name=name)
        assert program.stage == stage
        assert not program.skip_reason or "fixed point" in program.skip_reason, name
        if data := bytecode_in(text):
            listed = codemotion.parse(data)
            assert (listed.instructions, listed.skip_reason) == (program.instructions, "")
            slots = sum(map(program.dialect.slots, program.instructions))
            assert slots == int(re.search(r"approximately (\d+)", text)[1]), name
            counted += 1
    assert counted


def test_real_pairs_optimize_and_draw_the_same(driver):
    gains = 0
    for name, vertex, pixel in real_pairs():
        result = codemotion.optimize(vertex, pixel)
        assert all("fixed point" in each.message for each in result.warnings), name
        if result.changed:
            gains += 1
            assert mojoshader.compare(driver, vertex, pixel, result).same, name
    assert gains >= 2
