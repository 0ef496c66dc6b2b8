"""Horizontal Gaussian blurs as people first write them: one ADD, TEX and MAD a tap."""

import math

VERTEX = """!!ARBvp1.0
OPTION ARB_position_invariant;
MOV result.texcoord[0], vertex.texcoord[0];
END
"""


def gaussian(taps, texel=1 / 256):
    offsets = range(-(taps // 2), taps - taps // 2)
    weights = [math.exp(-8 * (offset / taps) ** 2) for offset in offsets]
    lines = ["!!ARBfp1.0", "TEMP uv, texel, sum;"]
    for n, (offset, weight) in enumerate(zip(offsets, weights, strict=True)):
        lines += [
            f"ADD uv, fragment.texcoord[0], {{{offset * texel}, 0, 0, 0}};",
            "TEX texel, uv, texture[0], 2D;",
            f"MAD sum, texel, {weight / sum(weights):.6f}, {'sum' if n else '0'};",
        ]
    return "\n".join([*lines, "MOV result.color, sum;", "END", ""])
