"""Small pairs to optimize, and what to ask of the results."""

import codemotion
from codemotion.gl import Pair, compare
from tests.support.driver import read_pair

UV = "fragment.texcoord[0]"


def vertex(*statements):
    return "\n".join(["!!ARBvp1.0", "OPTION ARB_position_invariant;", *statements, "END", ""])


def fragment(*statements):
    return "\n".join(["!!ARBfp1.0", *statements, "END", ""])


PASS_UV = "MOV result.texcoord[0], vertex.texcoord[0];"
VERTEX = vertex(PASS_UV)


def taps(weights, step=None, scale=1):
    """A filter with one ADD, TEX and MAD a tap. `weights` maps (x, y) offsets to weights.

    The offsets are multiplied by `scale`, and by the operand `step` if there is one.
    """
    lines = ["TEMP at, texel, sum;"]
    for number, ((x, y), weight) in enumerate(weights.items()):
        offset = f"{{{x * scale}, {y * scale}, 0, 0}}"
        lines += (
            f"MAD at, {step}, {offset}, {UV};" if step else f"ADD at, {UV}, {offset};",
            "TEX texel, at, texture[0], 2D;",
            f"MAD sum, texel, {weight}, sum;" if number else f"MUL sum, texel, {weight};",
        )
    return fragment(*lines, "MOV result.color, sum;")


def optimized(vertex_text, fragment_text, **options):
    return verified(codemotion.optimize(vertex_text, fragment_text, **options))


def verified(result):
    """The verifier turns an illegal move into no move, which must not pass for a refusal."""
    doubts = [each.message for each in result.warnings if "did not verify" in each.message]
    assert not doubts, doubts
    assert not [step.text for step in result.steps if step.reason == "unverified"]
    return result


def outcome_of(result, start):
    """Why the one instruction that starts so stayed, or else what was done with it."""
    (step,) = (step for step in result.steps if step.text.startswith(start))
    assert (step.action == "stayed") == (step.reason is not None)
    return str(step.reason or step.action)


def opcodes(text):
    return [each.opcode.name for each in codemotion.parse(text).instructions]


def assert_same_picture(driver, result, fragment_text=None):
    """Draws the texts that came back, or the new vertex program with another fragment program."""
    if fragment_text is None:
        before, after = Pair(*result.original), read_pair(result.vertex, result.fragment)
    else:
        after = read_pair(result.vertex, fragment_text)
        before = Pair(result.original.vertex, after.fragment)
    difference = compare(driver, before, after, result.conditions)
    assert difference.same, f"{difference.message}\n{result.vertex}\n{result.fragment}"
