"""Random and real pairs load, and draw enough to be judged."""

from hypothesis import given, settings

from bench.corpus.real_assembly import real_pairs
from bench.generators.random_arb import random_pair, random_pairs
from codemotion.gl import compare
from codemotion.languages.assembly.opcodes import ARB_OPCODES
from codemotion.source import ShaderError
from codemotion.verify.conditions import Conditions
from tests.support.driver import read_pair


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(random_pairs())
def test_a_random_pair_is_the_same_as_itself(driver, texts):
    pair = read_pair(*texts)
    difference = compare(driver, pair, pair)
    assert difference.same, difference.message


def test_random_pairs_load_and_use_every_opcode(driver):
    used = set()
    for seed in range(200):
        pair = read_pair(*random_pair(seed))
        driver.check(pair)
        used |= {i.opcode.name for i in pair.vertex.instructions + pair.fragment.instructions}
    assert used == set(ARB_OPCODES)


def test_real_pairs_draw_enough(driver):
    problems, judged = [], 0
    for name, vertex, fragment in real_pairs(problems):
        try:
            pair = read_pair(vertex, fragment)
            driver.check(pair)
        except ShaderError:
            continue  # some ship broken, or need NV extensions
        difference = compare(driver, pair, pair)
        judged += 1
        if not difference.same:
            problems.append(f"{name}: {difference.message}")
    assert not problems
    assert judged > 100


def test_the_instrumented_copy_computes_what_the_original_does(driver):
    for seed in (90, 130, 170):  # these have literals that Mesa pools
        pair = read_pair(*random_pair(seed))
        copy, factors = pair.with_rounding()
        exact = Conditions(constants=dict.fromkeys(factors, (1, 1, 1, 1)))
        assert compare(driver, pair, copy, exact).same
