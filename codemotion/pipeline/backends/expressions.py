"""The operations that GLSL and WGSL write alike. OpenCL C differs only in abs, min and max."""

from codemotion.ir import operations as ops

C_LIKE = {
    ops.NEGATE: "-{0}",
    ops.ADD: "{0} + {1}",
    ops.ROUNDING_ADD: "{0} + {1}",
    ops.MULTIPLY: "{0} * {1}",
    ops.ABSOLUTE: "abs({0})",
    ops.MINIMUM: "min({0}, {1})",
    ops.MAXIMUM: "max({0}, {1})",
    ops.FLOOR: "floor({0})",
    ops.ROOT: "sqrt({0})",
    ops.EXP: "exp({0})",
    ops.EXP2: "exp2({0})",
    ops.LOG: "log({0})",
    ops.LOG2: "log2({0})",
    ops.POWER: "pow({0}, {1})",
    ops.SINE: "sin({0})",
    ops.COSINE: "cos({0})",
}
