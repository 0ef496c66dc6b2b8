"""What the contract says of the text that comes back, and of the target's limits."""

import os
import subprocess
import sys

import pytest

from tests.support.pairs import PASS_UV, UV, VERTEX, fragment, optimized, taps, vertex

VERTEX_TEXT = """\
!!ARBvp1.0
# Passes the coordinate on.
OPTION ARB_position_invariant;
OUTPUT  coordinate = result.texcoord[0];   # unit 0

\tMOV\tcoordinate,vertex.texcoord[0] ;  # as it is
END
"""
FRAGMENT_TEXT = """\
!!ARBfp1.0
# Größe: two taps
ATTRIB  uv   = fragment.texcoord[0];
PARAM   tint = program.env[0];   # set by the host
TEMP    left, right$;

\t# the left tap
\tSUB   left, uv, {0.01, 0};  # one texel
\tTEX   left, left, texture[0], 2D;
\tADD   right$,  # in the middle
\t      uv, {0.01, 0};
\tTEX   right$, right$, texture[0], 2D;

\tMAX   left,left , right$ ;# brighter
\tMUL   result.color, left, tint;
END
"""
STILL = fragment("TEMP t;  # spare", f"FRC  t, {UV} ;", "TEX result.color, t, texture, 2D;")


def gaussian(count):
    return taps({(n - count // 2, 0): (1 + n) / 256 for n in range(count)}, scale=1 / 256)


def scattered(count):
    return taps({(n, n * n % 31): (1 + n) / 256 for n in range(1, count + 1)}, scale=1 / 256)


def comments(text):
    return [line.partition("#")[2] for line in text.splitlines() if "#" in line]


@pytest.fixture(scope="module")
def result():
    return optimized(VERTEX_TEXT, FRAGMENT_TEXT)


def test_every_comment_survives_in_order(result):
    assert len(result.moves) == 2
    moved = [" one texel", " in the middle"]
    assert comments(result.vertex)[-2:] == moved
    assert comments(result.fragment) == [c for c in comments(FRAGMENT_TEXT) if c not in moved]


def test_a_heading_goes_with_its_paragraph_and_columns_stay_straight():
    lines = ["TEMP a, bb, c;", "", "# where", f"ADD a, {UV}, 0.5;", f"SUB bb, {UV}, 0.5;", ""]
    lines += ["TEX a,  a,  texture[0], 2D; # one", "TEX bb, bb, texture[0], 2D; # two"]
    lines += ["TEX c,  a,  texture[1], 2D; # three", "MAD result.color, a, bb, c;"]
    result = optimized(VERTEX, fragment(*lines))
    assert "# where" in result.vertex
    assert "# where" not in result.fragment
    assert "\n\n\n" not in result.fragment
    lookups = [line for line in result.fragment.splitlines() if line.startswith("TEX")]
    assert len({(line.index("texture["), line.index("#")) for line in lookups}) == 1


def test_a_comment_that_would_end_the_vertex_program_in_doom_3_stays():
    lines = ["TEMP a;", f"ADD a, {UV}, 0.5; # BLEND", "TEX result.color, a, texture[0], 2D;"]
    assert "BLEND" in optimized(VERTEX, fragment(*lines)).fragment


def test_only_the_lines_that_took_part_change(result):
    kept = result.fragment.splitlines()
    changed = [n for n, line in enumerate(FRAGMENT_TEXT.splitlines(), 1) if line not in kept]
    assert set(changed) - {3} == {8, 9, 10, 11, 12}  # `uv` is no longer read, and may go
    assert "\tTEX   left, fragment.texcoord[1], texture[0], 2D;" in kept


def test_the_vertex_program_only_gains_lines(result):
    lines = iter(result.vertex.splitlines())
    assert all(line in lines for line in VERTEX_TEXT.splitlines())


def test_steps_point_at_the_original_text(result):
    assert [step.location.line for step in result.steps] == [8, 9, 10, 12, 14, 15]
    assert all(FRAGMENT_TEXT[s.span.start : s.span.end] == s.text for s in result.steps)


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
    "byte order mark": lambda text: "\ufeff" + text,
    "utf-8": str.encode,
    "latin-1": lambda text: text.encode("latin-1"),
    "terminated": lambda text: text + "\0",
    "text around": lambda text: f"// by the engine\n\n{text}\n-----\nnotes; MOV x\n",
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_a_file_was_saved_survives(way, result):
    save = SAVED_AS[way]
    saved = optimized(save(VERTEX_TEXT), save(FRAGMENT_TEXT))
    assert (saved.vertex, saved.fragment) == (save(result.vertex), save(result.fragment))


@pytest.mark.parametrize("way", SAVED_AS)
def test_no_gain_returns_the_same_bytes(way):
    texts = SAVED_AS[way](VERTEX_TEXT), SAVED_AS[way](STILL)
    result = optimized(*texts)
    assert (result.vertex, result.fragment) == texts
    assert not result.changed
    assert result.after == result.before


@pytest.mark.parametrize("layout", ["top\n{0}\n=====\n{1}bottom", "{1}{0}"])
def test_one_file_that_holds_both_programs(layout, result):
    text = layout.format(VERTEX_TEXT, FRAGMENT_TEXT)
    both = optimized(text, text)
    assert both.vertex == both.fragment == layout.format(result.vertex, result.fragment)


def test_programs_on_one_line():
    result = optimized(VERTEX.replace("\n", " "), gaussian(3).replace("\n", " "))
    assert result.after.instructions == 6


def test_hosts_that_search_the_text_find_no_stray_end_or_header():
    """Some cut a program at the first END, even one inside a name."""
    text = fragment(
        "PARAM BLEND = {0.5, 0.25};  # END of !!ARBfp1.0 parameters",
        "TEMP LEGEND;",
        f"MAD LEGEND, {UV}, BLEND, 0.125;  # the END",
        f"MAD LEGEND, LEGEND.yxzw, state.fog.color, {UV};",
        "TEX result.color, LEGEND, texture[0], 2D;",
    )
    result = optimized(VERTEX, text)
    assert result.after.instructions == 1
    assert (result.vertex.count("END"), result.vertex.count("!!")) == (1, 1)
    assert "result.color" in result.fragment


PAIRS = {
    "commented": (VERTEX_TEXT, FRAGMENT_TEXT),
    "7 taps": (VERTEX, gaussian(7)),
    "25 taps": (VERTEX, gaussian(25)),
    "more than fit": (VERTEX, scattered(18)),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_second_run_changes_nothing(name):
    first = optimized(*PAIRS[name])
    second = optimized(first.vertex, first.fragment)
    assert first.changed
    assert (second.vertex, second.fragment) == (first.vertex, first.fragment)
    assert second.before == first.after


def test_the_output_does_not_depend_on_the_hash_seed():
    script = (
        "import sys, codemotion\n"
        "r = codemotion.optimize(None, sys.argv[1], assume=sys.argv[2:])\n"
        "print(r.vertex, r.fragment, r.steps, r.promises, r.todo)"
    )
    text = taps({(n, n * n % 7): 0.125 for n in range(16)}, step="program.local[0]")
    command = (sys.executable, "-c", script, text, "new-vertex-program", "mirrored-parameters")
    outputs = {
        subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(outputs) == 1
    assert b"result.texcoord[7]" in outputs.pop()


# The minimum values in the two specifications, with eight texture coordinates.
LIMITS = {
    "instructions": 72,
    "alu": 48,
    "lookups": 24,
    "indirections": 4,
    "temporaries": 16,
    "parameters": 24,
    "attributes": 10,
    "interpolators": 8,
    "vertex_instructions": 128,
    "vertex_temporaries": 12,
    "vertex_parameters": 96,
}


def long_vertex(count):
    """`count` instructions, four of them for the invariant position."""
    chain = ["MAD t, t, 0.5, vertex.texcoord[0];"] * (count - 6)
    return vertex("TEMP t;", "MOV t, vertex.texcoord[1];", *chain, "MOV result.texcoord[0], t;")


CROWDED = {
    "two instructions spare": long_vertex(126),
    "no instruction spare": long_vertex(128),
    "too many instructions": long_vertex(140),
    "no temporary spare": vertex(
        f"TEMP {', '.join(f't{n}' for n in range(12))};",
        "MUL result.texcoord[0], vertex.texcoord[0], vertex.texcoord[1];",
    ),
    "no parameter spare": vertex(
        "PARAM bank[96] = {program.env[0..95]};",
        "ADDRESS a;",
        "ARL a.x, {3}.x;",
        "ADD result.texcoord[0], vertex.texcoord[0], bank[a.x];",
    ),
    "few interpolators spare": vertex(
        PASS_UV, *(f"MOV result.texcoord[{n}], vertex.normal;" for n in range(1, 6))
    ),
}
SOME_ROOM = {"two instructions spare", "no temporary spare", "few interpolators spare"}


@pytest.mark.parametrize("name", CROWDED)
def test_limits_that_were_met_stay_met_and_others_get_no_worse(name):
    result = optimized(CROWDED[name], scattered(6))
    recounted = optimized(result.vertex, result.fragment).before
    assert recounted == result.after
    for resource, limit in LIMITS.items():
        assert recounted[resource] <= max(limit, result.before[resource]), resource
    assert bool(result.moves) == (name in SOME_ROOM)


@pytest.mark.parametrize(
    ("text", "instructions"),
    [(gaussian(7), 14), (gaussian(19), 38), (scattered(11), 22)],
    ids=["7 taps", "19 taps", "11 offsets in two dimensions"],
)
def test_no_coordinate_arithmetic_is_left_of_a_filter_that_fits(text, instructions):
    assert optimized(VERTEX, text).after.instructions == instructions
