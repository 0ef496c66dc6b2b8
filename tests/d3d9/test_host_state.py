"""What only the host knows: whether a texture holds depths, and whether a factor is zero."""

import pytest

import codemotion
from codemotion.proof import ProofStatus
from tests.support.proofs import outcome

VERTEX = "vs_2_0\ndcl_position v0\ndcl_texcoord v1\nm4x4 oPos, v0, c0\nmov oT0, v1\n"
ARB_VERTEX = (
    "!!ARBvp1.0 OPTION ARB_position_invariant; MOV result.texcoord[0], vertex.texcoord[0]; END"
)


def pixel(body):
    return f"ps_2_0|def c0, 0.01, 0, -0.002, 0|dcl t0|dcl_2d s0|{body}|mov oC0, r0|".replace(
        "|", "\n"
    )


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("add r0, t0, c0|texldp r0, r0, s0", "add r0, t0, c0"),
        ("mov r0, t0|mad r0.z, t0.z, c1.x, c1.y|texldp r0, r0, s0", "mad r0.z"),
        ("mov r0, t0|mad r0.z, t0.z, c1.x, c1.y|texld r0, r0, s0", "mad r0.z"),
        ("add r0.xyz, t0, c0|texld r0, r0, s0", "add r0.xyz, t0, c0"),
    ],
)
def test_a_possible_shadow_reference_stays(body, kept):
    assert kept in codemotion.optimize(VERTEX, pixel(body)).fragment


@pytest.mark.parametrize(
    "writes",
    [
        "if b0|add r0.z, t0.z, c1.x|else|add r0.z, t0.z, c1.y|endif",
        "add r0.z, t0.z, c1.x|setp_gt p0.x, t0.z, c1.z|(p0.x) add r0.z, t0.z, c1.y",
    ],
)
def test_so_does_one_that_either_of_two_writes_supplies(writes):
    text = pixel(f"mov r0.xy, t0|{writes}|texld r0, r0, s0|mul r0, r0, c2").replace("2_0", "2_x")
    assert codemotion.optimize(VERTEX, text).fragment.count("add r0.z") == 2


@pytest.mark.parametrize(("depth", "stays"), [("dp4 oT0.z, v0, c6", True), ("", False)])
def test_so_does_one_that_the_vertex_shader_writes(depth, stays):
    vertex = f"{VERTEX}{depth}\nmov oT1, v1\n"
    result = codemotion.optimize(vertex, pixel("texld r0, t0, s0"), assume="exclusive-pair")
    assert ("oT0.z" in result.vertex) is stays


def test_a_projective_lookup_with_no_z_moves():
    result = codemotion.optimize(VERTEX, pixel("add r0.xyw, t0, c0|texldp r0, r0, s0"))
    assert (result.gain_from_motion, result.evidence.proved) == (1, True)


def test_the_proof_compares_the_reference_of_a_projective_lookup():
    old, new = (pixel(f"mov r0, t0|mov r0.z, c1.{lane}|texldp r0, r0, s0") for lane in "xy")
    assert outcome((VERTEX, old), (VERTEX, old)) is ProofStatus.PROVED
    assert outcome((VERTEX, old), (VERTEX, new)) is ProofStatus.UNEQUAL


def test_an_ordinary_tap_still_moves():
    assert (
        codemotion.optimize(VERTEX, pixel("add r0, t0, c0|texld r0, r0, s0")).gain_from_motion == 1
    )


def test_the_same_holds_in_nvidias_fragment_programs():
    text = "!!FP1.0\nADD R0, f[TEX0], {0.01, 0.02, -0.002, 0};\nTXP o[COLR], R0, TEX0, 2D;\nEND"
    assert not codemotion.optimize(ARB_VERTEX, text).changed


def test_the_host_is_not_asked_for_zero_times_infinity():
    body = "add r1.x, c2.x, c2.y|rcp r1.x, r1.x|mul r1, r1.x, c1|texld r0, t0, s0|mul r0, r0, r1"
    result = codemotion.optimize(VERTEX, pixel(body), assume="host-precomputes")
    assert [task.inputs for task in result.todo] == [("c2",)]
