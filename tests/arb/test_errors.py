"""What faulty programs are told, and that nothing but a ShaderError comes of any text."""

import random
import re
from pathlib import Path

import pytest

from codemotion.languages.arb.grammar import find_header
from codemotion.languages.arb.reader import read
from codemotion.source import ShaderError, Source
from codemotion.source.limits import MAX_FILE_LENGTH, MAX_STATEMENTS

DECLARATIONS = {"vp": "TEMP t; ADDRESS A; PARAM a[] = {program.env[0..1]};", "fp": "TEMP t;"}


def cases(file, declarations):
    text = Path(__file__).with_name(file).read_text()
    found = re.findall(r"^([vf]p)  (.*)\n    ( *)\^ (.*)$", text, re.MULTILINE)
    assert len(found) == text.count("^")
    for stage, line, indent, message in found:
        program = f"!!ARB{stage}1.0 {declarations.get(stage, '')}\n{line}\nEND"
        yield pytest.param(program, len(indent) + 1, message, id=line)


def error_of(text):
    with pytest.raises(ShaderError) as caught:
        read(Source(text, "blur.fp"), max(0, text.find("!!")))
    return caught.value


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [*cases("errors.txt", DECLARATIONS), *cases("option_errors.txt", {})],
)
def test_place_and_message(text, column, message):
    error = error_of(text)
    assert (error.line, error.column, error.message) == (2, column, message)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_error_shows_its_line(newline):
    lines = ["A blur.", "!!ARBfp1.0", "TEMP sum;", "\tMOV sum, summ.x; # typo", "END"]
    assert str(error_of(newline.join(lines))) == (
        "blur.fp:4:11: error: 'summ' is not declared; did you mean 'sum'?\n"
        "  \tMOV sum, summ.x; # typo\n"
        "  \t         ^^^^"
    )


STATEMENT = "expected an instruction, a declaration or 'END', found"


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("", 1, "expected '!!ARBvp1.0' or '!!ARBfp1.0'"),
        ("!!ARBfp2.0 END", 1, "expected '!!ARBvp1.0' or '!!ARBfp1.0'"),
        ("!!ARBfp1.0", 11, f"{STATEMENT} the end of the text"),
        ("!!ARBfp1.0 TEMP t; # END", 19, f"{STATEMENT} the end of the text"),
        ("!!ARBfp1.0 !!ARBvp1.0 END", 12, f"{STATEMENT} '!!ARBvp1.0'"),
        ("!!ARBfp1.0 end", 12, "unknown instruction 'end'; did you mean 'END'?"),
        ("!!ARBfp1.0\xa0END", 11, f"{STATEMENT} the character U+00A0"),
        ("!!ARBfp1.0 \udce9 END", 12, f"{STATEMENT} the byte 0xE9"),
        ("!!ARBfp1.0 KIL \u0663; END", 16, "expected an operand, found the character U+0663"),
        ("!!ARBfp1.0 KIL u; KIL |u|; END", 16, "'u' is not declared"),
    ],
    ids=ascii,
)
def test_framing_and_stray_characters(text, column, message):
    error = error_of(text)
    assert (error.line, error.column, error.message) == (1, column, message)


@pytest.mark.parametrize(
    ("piece", "times", "around", "message"),
    [
        (" ", MAX_FILE_LENGTH, "%s", "the file is longer than the limit of 8,388,608 characters"),
        (
            "KIL 1;",
            MAX_STATEMENTS + 1,
            "%s",
            "the program has more than the limit of 100,000 statements",
        ),
        (
            "1,",
            200_000,
            "PARAM a[] = {%s 1};",
            "this statement lists more than the limit of 131,072 items",
        ),
        (
            "program.env[0..4095],",
            8,
            "PARAM a[] = {%s 1};",
            "the program's arrays pass the limit of 32,768 elements",
        ),
        ("1", 5000, "KIL %s;", "this number is longer than the limit of 400 characters"),
        (
            "0",
            5000,
            "KIL program.env[%s];",
            "this number is longer than the limit of 400 characters",
        ),
        ("{", 100_000, "KIL %s;", "expected a number, found '{'"),
        ("n", 100_000, "KIL %s;", f"'{'n' * 60}...' is not declared"),
    ],
)
def test_limits(piece, times, around, message):
    assert error_of(f"!!ARBfp1.0 {around % (piece * times)} END").message == message


def test_semicolons_in_comments_are_not_statements():
    program = read(Source(f"!!ARBfp1.0 #{';,' * 2 * MAX_STATEMENTS}\nKIL 1; END"), 0)
    assert len(program.instructions) == 1


SEEDS = [
    "!!ARBvp1.0 OPTION ARB_position_invariant; ADDRESS A; TEMP t, u; ALIAS v = t;"
    " PARAM a[7] = {state.matrix.mvp, program.env[0..1], {1, -2}}; ATTRIB n = vertex.normal;"
    " ARL A.x, n.x; MAD result.color.back.xy, -a[A.x + 1].w, a[2], 1.5; END",
    "!!ARBfp1.0 OPTION ARB_draw_buffers; TEMP t; OUTPUT o = result.color[1]; PARAM p = -1;"
    " TEX t, fragment.texcoord[1], texture[2], 2D; SWZ o.rg, t, 0, -1, r, a; KIL {1}.x; END",
]


def test_mutated_programs_are_read_or_refused():
    rng = random.Random(0)
    programs = [re.findall(r"!!\S+|\.\.|\d\.\d|\w+|\S", seed) for seed in SEEDS]
    tokens = [*programs[0], *programs[1], "#", "\n", "\0", "row"]
    refused = 0
    for _ in range(3000):
        words = list(rng.choice(programs))
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(1, len(words))
            words[at : at + rng.randint(0, 2)] = rng.choices(tokens, k=rng.randint(0, 2))
        source = Source(" ".join(words))
        try:
            read(source, find_header(source))
        except ShaderError as error:
            refused += str(error).startswith("<shader>:")
    assert 2000 < refused < 2900
