"""Programs that share partners: every pairing that the host uses must still draw the same."""

import pytest

import codemotion
from tests.support.pairs import (
    PASS_UV,
    UV,
    VERTEX,
    assert_same_picture,
    fragment,
    outcome_of,
    taps,
    verified,
    vertex,
)


def shifted(offset):
    return fragment("TEMP at;", f"ADD at, {UV}, {offset};", "TEX result.color, at, texture[0], 2D;")


def passing(numbers):
    return vertex(*(f"MOV result.texcoord[{n}], vertex.texcoord[{n}];" for n in numbers))


TEXTS = {
    "plain.vp": VERTEX,
    "scaled.vp": vertex("MUL result.texcoord[0], vertex.texcoord[0], program.local[0];"),
    "three.vp": passing(range(3)),
    "full.vp": passing(range(8)),
    "uniform.vp": vertex(PASS_UV, "MOV result.texcoord[1], program.env[0];"),
    "left.fp": shifted("{-0.125, 0.25}"),
    "right.fp": shifted("{0.375, 0.5}"),
    "twin.fp": shifted("{0.375, 0.5}"),
    "local.fp": shifted("program.local[0]"),
    "other-local.fp": shifted("-program.local[0]"),
    "second.fp": fragment("TEX result.color, fragment.texcoord[1], texture[0], 2D;"),
    "product.fp": fragment(
        "TEMP at;", f"MUL at, {UV}, fragment.texcoord[1];", "TEX result.color, at, texture, 2D;"
    ),
    "wide.fp": taps({(n / 64, n * n / 512): 0.125 for n in range(1, 10)}),
    "tall.fp": taps({(-n * n / 512, -n / 64): 0.125 for n in range(1, 10)}),
}


@pytest.fixture
def run(driver):
    """Optimizes pairings written as `vertex+fragment`, and draws each of them."""

    def run(*pairings, **options):
        names = (pairing.split("+") for pairing in pairings)
        pairs = [(f"{v}.vp" if v else None, f"{f}.fp") for v, f in names]
        results = codemotion.optimize_group(TEXTS, pairs, **options)
        files = {}
        for (vertex_name, fragment_name), result in zip(pairs, results, strict=True):
            assert_same_picture(driver, verified(result))
            assert files.setdefault(fragment_name, result.fragment) == result.fragment
            if "new-vertex-program" not in result.promises:
                assert files.setdefault(vertex_name, result.vertex) == result.vertex
        return results

    return run


def test_two_fragment_programs_get_carriers_of_their_own(run):
    left, right = run("plain+left", "plain+right")
    assert (outcome_of(left, "ADD"), outcome_of(right, "ADD")) == ("moved", "moved")
    assert left.moves[0].carriers != right.moves[0].carriers


def test_equal_values_share_a_carrier(run):
    right, twin = run("plain+right", "plain+twin")
    assert right.moves[0].carriers == twin.moves[0].carriers


def test_fragment_programs_compete_for_the_interpolators(run):
    wide, tall = run("plain+wide", "plain+tall")
    assert len(wide.moves) + len(tall.moves) == 14  # seven free sets, two coordinates in each


def test_all_vertex_partners_are_rewritten_alike(run):
    results = run("plain+left", "scaled+left", "three+left")
    assert [r.moves[0].carriers for r in results] == [("fragment.texcoord[3].xy",)] * 3


def test_a_chain_of_shared_partners(run):
    results = run("plain+left", "scaled+left", "scaled+right", "three+right")
    assert [outcome_of(result, "ADD") for result in results] == ["moved"] * 4


@pytest.mark.parametrize(("other", "reason"), [("full", "no-room"), ("", "no-vertex-program")])
def test_one_partner_that_cannot_take_the_work_holds_it_back(run, other, reason):
    results = run("plain+left", f"{other}+left")
    assert not any(result.changed for result in results)
    assert outcome_of(results[1], "ADD") == reason


def test_an_input_is_uniform_only_if_every_partner_makes_it_so(run):
    assert outcome_of(*run("uniform+product"), "MUL") == "moved"
    assert outcome_of(run("uniform+product", "three+product")[0], "MUL") == "nonlinear"


def test_a_set_that_another_partner_reads_unwritten_is_no_carrier():
    pairs = [("plain.vp", "left.fp"), ("plain.vp", "second.fp")]
    left, _ = map(verified, codemotion.optimize_group(TEXTS, pairs))
    assert left.moves[0].carriers == ("fragment.texcoord[2].xy",)


def test_an_exclusive_group_keeps_what_any_member_reads(run):
    left, _ = run("full+left", "full+second", assume="exclusive-pair")
    assert outcome_of(left, "ADD") == "moved"
    assert left.after.interpolators <= 2


def test_each_program_is_told_to_mirror_only_its_own_parameters(run):
    results = run("plain+local", "plain+other-local", "plain+left", assume="mirrored-parameters")
    assert [outcome_of(result, "ADD") for result in results] == ["moved"] * 3
    assert [len(result.todo) for result in results] == [1, 1, 0]
    assert results[0].todo[0].parameter != results[1].todo[0].parameter


def test_new_vertex_programs_are_private_copies(run):
    wide, tall = run("plain+wide", "plain+tall", assume="new-vertex-program")
    assert (len(wide.moves), len(tall.moves)) == (9, 9)
    assert wide.vertex != tall.vertex


def test_unrelated_pairs_come_out_as_they_would_alone(run):
    together = run("plain+left", "three+right")
    alone = [*run("plain+left"), *run("three+right")]
    assert [(r.vertex, r.fragment) for r in together] == [(r.vertex, r.fragment) for r in alone]


def test_a_pair_must_name_given_texts():
    with pytest.raises(codemotion.OptionError, match=r"missing\.vp"):
        codemotion.optimize_group(TEXTS, [("missing.vp", "left.fp")])
