"""What the proof says of ARB, NV and Direct3D pairs."""

import pytest

import codemotion
from bench.generators import random_arb, random_d3d9, random_nv
from codemotion.optimize.verification import verify_pair
from codemotion.proof import ProofStatus
from codemotion.source import Stage
from codemotion.verify import Conditions, Parameter
from tests.support.proofs import outcome, programs

VERTEX = """!!ARBvp1.0
MOV result.position, vertex.position;
MOV result.texcoord[0], vertex.texcoord[0];
{}
END"""
FRAGMENT = "!!ARBfp1.0\n{}\nEND"
NV_VERTEX = "!!VP2.0\nMOV o[HPOS], v[0]; MOV R0, v[8]; MOV R1, c[0];\n{}\nEND"
NV_FRAGMENT = "!!FP1.0\nMOV o[COLR], f[TEX0];\nEND"
D3D_VERTEX = """vs_3_0
dcl_position v0
dcl_texcoord0 v1
dcl_position o0
dcl_texcoord0 o1
mov o0, v0
mov o1, v1
"""
D3D_PIXEL = """ps_3_0
def c1, 0.5, 2, 0, 1
dcl_texcoord0 v0
mov r0, v0
mov r1, c1
if b0
loop aL, i0
mad r0, r0, c1.x, r1
break_gt r0.x, c1.y
add r1, r1, c0
endloop
else
texkill r0
endif
mov oC0, r0
"""


def arb(body, vertex=""):
    return VERTEX.format(vertex), FRAGMENT.format(body)


def test_an_upload_that_copies_a_parameter_is_followed():
    old = arb("ADD result.color, fragment.texcoord[0], program.local[0];")
    new = arb(
        "MOV result.color, fragment.texcoord[1];",
        "ADD result.texcoord[1], vertex.texcoord[0], program.local[0];",
    )
    slot, source = (
        Parameter(stage, "program.local[0]") for stage in (Stage.VERTEX, Stage.FRAGMENT)
    )
    assert outcome(old, new) is ProofStatus.UNEQUAL
    assert outcome(old, new, {slot: lambda read: read(source)}) is ProofStatus.PROVED
    conditions = Conditions(uploads={slot: lambda read: read(source) * 2 / 2})
    comparison = verify_pair(programs(*old), programs(*new), conditions)
    assert comparison.same
    assert str(comparison.evidence).startswith("sampled: the host computes")


def test_the_initial_value_of_a_named_parameter_is_compared():
    text = NV_FRAGMENT.replace("MOV o[COLR],", "DECLARE k = {}; MUL o[COLR], k,")
    vertex = NV_VERTEX.format("MOV o[TEX0], R0;")
    old, respelled, new = ((vertex, text.format(number)) for number in ("2", "2.0", "3"))
    assert (outcome(old, respelled), outcome(old, new)) == (ProofStatus.PROVED, ProofStatus.REFUTED)


def test_options_are_compared():
    body = "MOV result.color, fragment.texcoord[0];"
    old, new = (arb(f"OPTION ARB_fog_{kind}; {body}") for kind in ("exp", "exp2"))
    assert outcome(old, new) is ProofStatus.REFUTED


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("r1", "r5", ProofStatus.PROVED),
        ("0.5, 2", "0.5001, 2", ProofStatus.UNEQUAL),
        ("break_gt", "break_ge", ProofStatus.UNEQUAL),
        ("r1, r1, c0", "r1, r1, c0.xyzz", ProofStatus.UNEQUAL),
        ("add r1", "add_pp r1", ProofStatus.UNEQUAL),
        ("i0", "i1", ProofStatus.UNEQUAL),
        ("b0", "b1", ProofStatus.UNEQUAL),
        ("texkill r0", "texkill r1", ProofStatus.UNEQUAL),
        ("dcl_texcoord0 v0", "dcl_texcoord0_centroid v0", ProofStatus.UNEQUAL),
        ("dcl_texcoord0 v1", "dcl_texcoord1 v1", ProofStatus.REFUTED),
    ],
)
def test_direct3d_flow_control_and_declarations(old, new, expected):
    pair = D3D_VERTEX, D3D_PIXEL
    assert outcome(pair, [text.replace(old, new) for text in pair]) is expected


BRANCHES = """again: CAL step (GE.y);
ADDC R1.x, R1.x, -c[1].x;
BRA again (GT.x);
ARL A0.x, R1.y;
ADD o[TEX0], R0, c[A0.x + 4];
RET;
step: MAD R0, R0, c[2], R1;
RET;"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("R1", "R7", ProofStatus.PROVED),
        ("c[2], R1", "R1, c[2]", ProofStatus.UNEQUAL),
        ("GT.x", "GE.x", ProofStatus.UNEQUAL),
        ("GE.y", "GE.x", ProofStatus.UNEQUAL),
        ("+ 4", "+ 5", ProofStatus.UNEQUAL),
    ],
)
def test_branches_calls_and_addresses(old, new, expected):
    vertex = NV_VERTEX.format(BRANCHES)
    assert outcome((vertex, NV_FRAGMENT), (vertex.replace(old, new), NV_FRAGMENT)) is expected


@pytest.mark.parametrize(
    "make", [random_arb.random_pair, random_nv.random_nv_pair, random_d3d9.random_pair]
)
def test_the_rewrites_of_random_pairs_are_proved(make):
    results = [codemotion.optimize(*make(seed)[:2], assume="host-precomputes") for seed in range(6)]
    assert sum(result.changed for result in results) >= 4
    assert all(result.evidence.proved for result in results if result.changed)
    assert not [w for result in results for w in result.warnings if "verify" in w.message]
