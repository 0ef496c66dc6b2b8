"""What valid programs are read as."""

import pytest

from codemotion.languages.arb.grammar import find_header, lark_parser
from codemotion.languages.arb.reader import read
from codemotion.languages.assembly.program import (
    ONE,
    ZERO,
    Fog,
    ProgramOptions,
    RegFile,
    Register,
    Relative,
    Sampler,
)
from codemotion.languages.texture_target import TextureTarget
from codemotion.source import Source, Stage


def vertex(body):
    return read(Source(f"!!ARBvp1.0\n{body}\nEND\n"), 0)


def fragment(body):
    return read(Source(f"!!ARBfp1.0\n{body}\nEND\n"), 0)


def operand(text, declarations=""):
    return vertex(f"{declarations} MOV result.color, {text};").instructions[0].operands[0]


def read_all(text):
    source, programs = Source(text), []
    while (start := find_header(source, programs[-1].span.end if programs else 0)) is not None:
        programs.append(read(source, start))
    return programs


def test_spans_are_offsets_in_the_whole_file():
    (program,) = read_all(
        "notes\n!!ARBfp1.0 OPTION ARB_fog_exp;\nTEMP t, u;\n"
        "SWZ_SAT t . rg, fragment.texcoord[ 1 ], -r, 0, +1, -a ;\n"
        "ADD u, - t.wzyx, {1, 2}.x;\nEND more notes"
    )
    text = program.source
    swizzle, add = program.instructions
    (declaration,) = program.declarations
    assert (program.language, program.stage) == ("arb", Stage.FRAGMENT)
    assert program.text == text.text[len("notes\n") : -len(" more notes")]
    assert text[program.body] == program.text[len("!!ARBfp1.0 OPTION ARB_fog_exp;") : -3]
    assert text[declaration.span] == "TEMP t, u;"
    assert [text[symbol.span] for symbol in declaration.symbols] == ["t", "u"]
    assert text[add.span] == "ADD u, - t.wzyx, {1, 2}.x;"
    assert text[swizzle.destination.span] == "t . rg"
    assert [(text[o.span], o.spelling, o.symbol) for o in (*swizzle.operands, *add.operands)] == [
        ("fragment.texcoord[ 1 ], -r, 0, +1, -a", "fragment.texcoord[ 1 ]", ""),
        ("- t.wzyx", "t", "t"),
        ("{1, 2}.x", "{1, 2}", ""),
    ]
    assert (swizzle.saturate, add.saturate) == (True, False)
    assert swizzle.destination.mask == (0, 1)
    assert swizzle.operands[0].swizzle == (0, ZERO, ONE, 3)
    assert swizzle.operands[0].negate == (True, False, False, True)
    assert [o.swizzle for o in add.operands] == [(3, 2, 1, 0), (0, 0, 0, 0)]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2", (2, 2, 2, 2)),
        ("1.", (1, 1, 1, 1)),
        (".5", (0.5,) * 4),
        ("1e3", (1000,) * 4),
        ("1.e3", (1000,) * 4),
        ("25E-2", (0.25,) * 4),
        ("2.0.x", (2, 2, 2, 2)),
        ("0.1", (0.10000000149011612,) * 4),
        ("1e-60", (0, 0, 0, 0)),
        ("3.4028235e38", (2.0**128 - 2.0**104,) * 4),
        ("{2}", (2, 0, 0, 1)),
        ("{2, -3}", (2, -3, 0, 1)),
        ("{+2, 3, - 4}", (2, 3, -4, 1)),
        ("{2, 3, 4, 5}.w", (2, 3, 4, 5)),
    ],
)
def test_constants(text, value):
    assert operand(text).register == Register(RegFile.LITERAL, "", value=value)


def test_a_sign_negates_an_operand_but_belongs_to_a_declared_constant():
    inline, declared = operand("-2"), operand("+c", "PARAM c = -2;")
    assert (inline.register.value[0], inline.negate[0], inline.spelling) == (2, True, "2")
    assert (declared.register.value[0], declared.negate[0]) == (-2, False)


def test_an_array_lists_its_elements():
    program = vertex(
        "PARAM a[10] = {3, {3}, program.env[1..2], state.matrix.mvp,"
        " state.matrix.texture.inverse.row[2 .. 3]};"
    )
    assert [r.name or r.value for r in program.declarations[0].symbols[0].registers] == [
        (3, 3, 3, 3),
        (3, 0, 0, 1),
        "program.env[1]",
        "program.env[2]",
        *(f"state.matrix.mvp.row[{row}]" for row in range(4)),
        "state.matrix.texture[0].inverse.row[2]",
        "state.matrix.texture[0].inverse.row[3]",
    ]


def test_a_constant_index_gives_the_element():
    element = operand("a[1].y", "PARAM a[] = {program.local[4..6]};")
    assert element.register == Register(RegFile.LOCAL, "program.local[5]", 5)
    assert (element.spelling, element.symbol, element.relative) == ("a[1]", "a", None)


@pytest.mark.parametrize(("text", "offset"), [("", 0), ("+1", 1), (" - 64", -64), ("+200", 200)])
def test_relative_addressing_sees_through_aliases(text, offset):
    read = operand(f"b[B.x{text}]", "ADDRESS A; PARAM a[] = {1, 1}; ALIAS b = a; ALIAS B = A;")
    one = Register(RegFile.LITERAL, "", value=(1, 1, 1, 1))
    assert read.register == Register(RegFile.ARRAY, "a", elements=(one, one))
    assert read.relative == Relative(Register(RegFile.ADDRESS, "A"), offset)
    assert (read.spelling, read.symbol) == (f"b[B.x{text}]", "b")


def test_state_may_repeat_outside_the_arrays_that_an_address_register_reads():
    program = vertex(
        "ADDRESS A; PARAM a[] = {program.env[0]}; PARAM b[] = {program.env[0], program.env[0]};"
        "MAD result.color, a[A.x], a[A.x+1], b[1];"
    )
    files = [operand.register.file for operand in program.instructions[0].operands]
    assert files == [RegFile.ARRAY, RegFile.ARRAY, RegFile.ENVIRONMENT]


def test_an_alias_is_the_same_register():
    program = fragment("TEMP t; ALIAS u = t; ALIAS v = u; MOV v, t;")
    (move,) = program.instructions
    assert (
        move.destination.register == move.operands[0].register == Register(RegFile.TEMPORARY, "t")
    )
    assert [d.symbols[0].alias_of for d in program.declarations] == ["", "t", "u"]


@pytest.mark.parametrize(
    ("reader", "name"),
    [(fragment, name) for name in ("vertex", "EXP", "ADDRESS", "KIL_SAT", "SHADOW2D")]
    + [(vertex, name) for name in ("fragment", "texture", "LRP", "MOV_SAT", "CUBE")]
    + [(vertex, name) for name in ("color", "x", "row", "e2", "$a", "BLEND", "END$", "TEMPO")],
)
def test_names_that_are_free(reader, name):
    (move,) = reader(f"TEMP {name}; MOV {name}.x, {name};").instructions
    assert (
        move.destination.register == move.operands[0].register == Register(RegFile.TEMPORARY, name)
    )


@pytest.mark.parametrize("target", TextureTarget)
def test_texture_targets(target):
    program = fragment(
        "OPTION ARB_fragment_program_shadow; TEMP t;"
        f"TEX t, t, texture, {target.spelling}; TXP t, t, texture[31],{target.spelling};"
    )
    assert [i.sampler for i in program.instructions] == [Sampler(0, target), Sampler(31, target)]


def test_kill_has_no_destination():
    (kill,) = fragment("KIL -fragment.color.a;").instructions
    assert (kill.destination, kill.operands[0].swizzle) == (None, (3, 3, 3, 3))


@pytest.mark.parametrize(
    ("reader", "name", "options"),
    [
        (vertex, "ARB_position_invariant", ProgramOptions(position_invariant=True)),
        (fragment, "ARB_fog_linear", ProgramOptions(fog=Fog.LINEAR)),
        (fragment, "ARB_fog_exp", ProgramOptions(fog=Fog.EXP)),
        (fragment, "ARB_fog_exp2", ProgramOptions(fog=Fog.EXP2)),
        (fragment, "ARB_precision_hint_nicest", ProgramOptions()),
        (fragment, "ARB_precision_hint_fastest", ProgramOptions()),
        (fragment, "ATI_draw_buffers", ProgramOptions()),
        (fragment, "ARB_fragment_coord_origin_upper_left", ProgramOptions(origin_upper_left=True)),
        (
            fragment,
            "ARB_fragment_coord_pixel_center_integer",
            ProgramOptions(pixel_center_integer=True),
        ),
    ],
)
def test_options_which_may_repeat(reader, name, options):
    assert reader(f"OPTION {name}; OPTION {name};").options == options


CLEAN = "!!ARBfp1.0\n# note\nTEMP t;\nMOV t, 1; # note\nMOV result.color, t;\nEND\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("\n", "\n\f"),
        CLEAN.replace("note", "caf\udce9 \u2028 é \x85 END; !!ARBvp1.0 \0"),
        "\ufeff" + CLEAN,
        "# was !!ARBvp1.0\nSome prose, to the END.\n" + CLEAN + "it's over | # !!ARBvp1.0",
        CLEAN.rstrip(),
        CLEAN.rstrip() + ";",
        CLEAN.rstrip() + "\0",
    ],
    ids=ascii,
)
def test_files_as_people_save_them(text):
    (program,), (clean,) = read_all(text), read_all(CLEAN)
    assert len(program.instructions) == 2
    assert program.instructions == clean.instructions
    assert program.text.endswith("END")


def test_programs_need_nothing_between_them():
    programs = read_all("!!ARBfp1.0END!!ARBvp1.0 END!!ARBfp1.0#\nEND.")
    assert [p.text for p in programs] == ["!!ARBfp1.0END", "!!ARBvp1.0 END", "!!ARBfp1.0#\nEND"]


def test_the_plain_parser_takes_a_program_text():
    tree = lark_parser().parse(CLEAN, "program")
    assert len(list(tree.find_data("instruction"))) == 2
