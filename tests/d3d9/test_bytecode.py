"""Bytecode in and out, bare and inside C headers."""

import re
from random import Random

import pytest

import codemotion
from bench.corpus.real_d3d9 import bytecode_in
from bench.generators.random_d3d9 import as_bytecode, random_pair
from codemotion.languages import source_of
from tests.support import mojoshader
from tests.support.d3d9_pairs import block, c_header, compiled, constant_table, gallery

VERTEX, PIXEL = gallery("gaussian7")
RARE = (
    "vs_2_0|dcl_blendindices3 v0|defb b1, true|defi i2, 4, -1, 2, 0|mova a0.yz, v0|loop aL, i2|"
    "m4x3 r0.xyz, v0, c4[a0.z]|add r1, -c9[aL], v0|endloop|expp r3, v0.x|sgn r2, v0, r3, r0|"
    "sincos r5.xy, v0.w, c1, c2|lit r6, v0|dst r7, v0, c0|logp r8, v0.y|pow r9, v0.x, c0.y|"
    "callnz l1, b1|mov oFog, v0.x|mov oPts, v0.y|mov oPos, r1|ret|label l1|nop|ret",
    "vs_3_0|dcl_position v0|dcl_volume s3|dcl_position o11|dcl_tangent2 o0.xz|texldl r0, v0, s3|"
    "mov_sat o0.xz, -r0_abs|slt r1, v0, c0|sge o11, v0, r1",
    "ps_3_0|dcl vFace|dcl vPos.xy|dcl_cube s15|mov r0, vPos.xy|dsx r1, r0|dsy_pp r2, r0|"
    "texldd r3, r0, s15, r1, r2|texldb r4, r0, s15|texldp r5, r0, s15|texkill r5|rep i0|"
    "break_le r0.x, c0.y|endrep|mov oDepth, r4.x|cmp oC0, vFace, r3, r4",
    "ps_1_1|tex t0|texbem t1, t0|mul_x2_sat r0.xyz, 1-t1, v0_bx2|+ mov r0.w, t0",
)


def instructions(data):
    """MojoShader's bytecode without the block in which it signs its name."""
    return data[:4] + data[8 + 4 * int.from_bytes(data[6:8], "little") :]


@pytest.mark.parametrize("text", [*RARE, *(t for seed in range(8) for t in random_pair(seed))])
def test_both_assemblers_agree_and_the_listing_loses_nothing(text):
    text = text.replace("|", "\n") + "\n"
    ours = as_bytecode(text)
    assert ours == instructions(mojoshader.assemble(text))
    assert as_bytecode(source_of(ours, "").text) == ours


def test_a_predicate_follows_the_destination():
    text = "ps_2_x\nsetp_ge p0, c0, c0.w\n(!p0.y) mov r0, c1\n"
    tokens = as_bytecode(text)[-20:-4].hex(" ", -4)
    assert tokens == "01000013 00000f80 001055bd 0100e4a0"
    assert source_of(as_bytecode(text), "").text == text


def test_unchanged_bytecode_comes_back_byte_for_byte():
    vertex, pixel = (compiled(text) + b"tail" for text in gallery("directional"))
    result = codemotion.optimize(vertex, pixel)
    assert (result.vertex, result.fragment) == (vertex, pixel)


def test_comment_blocks_survive_a_rewrite_where_they_were(driver):
    note, pixel = block(b"\xff\xff\0\0 note \xc3\xa9\n"), compiled(PIXEL)
    vertex, pixel = compiled(VERTEX), pixel[:-16] + note + pixel[-16:]
    result = codemotion.optimize(vertex, pixel + b"tail")
    assert (result.before.instructions, result.after.instructions) == (21, 15)
    assert result.vertex.startswith(vertex[:4] + constant_table(vertex[:4], 0, 4))
    assert result.fragment.startswith(pixel[:4] + constant_table(pixel[:4], 0, 4))
    assert result.fragment.endswith(note + pixel[-16:] + b"tail")
    result = codemotion.optimize(vertex, pixel)
    assert mojoshader.compare(driver, vertex, pixel, result).same


def test_text_and_bytecode_may_be_partners():
    result = codemotion.optimize(VERTEX, as_bytecode(PIXEL))
    as_text = codemotion.optimize(VERTEX, PIXEL)
    assert as_bytecode(result.vertex) == as_bytecode(as_text.vertex)
    assert result.fragment == as_bytecode(as_text.fragment)


def test_a_new_partner_of_bytecode_is_bytecode():
    result = codemotion.optimize(None, compiled(PIXEL) + b"tail", assume="new-vertex-program")
    assert "vs_oT6.xy = " in mojoshader.translate(result.vertex)


def test_the_constant_table_keeps_defs_and_uploads_out_of_its_registers():
    vertex, pixel = gallery("directional")
    result = codemotion.optimize(
        compiled(vertex, 4, 250), compiled(pixel), assume="mirrored-parameters"
    )
    used = set(re.findall(r"\bc\d+", source_of(result.vertex, "").text.split("250\n")[1]))
    assert used == {"c0", "c254", "c255"}


def test_a_name_in_the_constant_table_stays_a_comment():
    data = as_bytecode(PIXEL)
    table = constant_table(data[:4], 9, 1, b"a\nmov r0, c0\n// Comment block 7:")
    assert codemotion.optimize(None, data[:4] + table + data[4:]).before.instructions == 21


def test_every_truncation_is_reported_with_its_offset():
    data = compiled(PIXEL)
    for length in range(4, len(data)):
        with pytest.raises(codemotion.ShaderError, match="the file ends") as caught:
            codemotion.parse(data[:length])
        assert int(re.search(r"at byte (\d+)", caught.value.message)[1]) in (4, length // 4 * 4)


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [
        (0, 7, "binary file"),
        (0, 4, "at byte 0: 0xFFFF0204 is no version of Direct3D 9"),
        (4, 60, "at byte 4: 0x0200003C is no instruction of ps_2_0"),
        (7, 3, "at byte 4: this mov has 2 more tokens, but claims 3"),
        (10, 0, "at byte 8: the write mask is empty"),
        (15, 0x20, "at byte 12: expected an argument of mov, found 0x20E40000"),
        (15, 0xB0, "at byte 4: t0 has no dcl"),
    ],
)
def test_corruption_is_reported_with_its_offset(offset, value, message):
    data = bytearray(as_bytecode("ps_2_0\nmov oC0, c0\n"))
    data[offset] = value
    with pytest.raises(codemotion.ShaderError, match=message):
        codemotion.parse(bytes(data))


def test_a_flipped_bit_is_refused_or_kept():
    random, outcomes = Random(1), set()
    for _ in range(150):
        data = bytearray(compiled(random.choice((VERTEX, PIXEL))))
        data[random.randrange(len(data))] ^= 1 << random.randrange(8)
        try:
            program = codemotion.parse(bytes(data))
        except codemotion.ShaderError:
            outcomes.add("refused")
        else:
            outcomes.add("frozen" if program.skip_reason else "read")
            assert program.skip_reason or program.source.encode(program.source.text + "\n") == data
    assert outcomes == {"refused", "frozen", "read"}


def test_a_c_header_gets_a_new_listing_and_a_new_array():
    result = codemotion.optimize(c_header(VERTEX), c_header(PIXEL))
    bare = codemotion.optimize(compiled(VERTEX), compiled(PIXEL))
    assert bare.changed
    assert (bytecode_in(result.vertex), bytecode_in(result.fragment)) == (
        bare.vertex,
        bare.fragment,
    )
    assert (
        "    add oT6.xy, v1, c5.wyyy\n\n// approximately some slots used\n#endif" in result.vertex
    )


def test_a_c_header_whose_array_disagrees_is_left_alone():
    pixel = c_header(PIXEL).replace("mul r0, r0, c3.x", "mul r0, r0, c3.y")
    result = codemotion.optimize(VERTEX, pixel)
    assert not result.changed
    assert "something other than that listing's bytecode" in result.warnings[0].message
