"""How much of each resource a pair of programs takes."""

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Usage:
    """A target's limits and costs are keyed by these names. Unprefixed ones are per fragment."""

    instructions: int = 0
    alu: int = 0  # instructions other than lookups and kills
    lookups: int = 0  # texture instructions, kills included
    indirections: int = 0
    temporaries: int = 0
    parameters: int = 0
    local_slots: int = 0  # one more than the highest program-local parameter
    attributes: int = 0  # inputs of any kind that are read
    interpolators: int = 0  # texture-coordinate sets that are written or read
    copies: int = 0  # of the ALU instructions, those that only move a value
    alu_lanes: int = 0  # scalar results that are computed and used, copies apart
    input_lanes: int = 0  # scalar inputs that are used
    swizzled_coordinates: int = 0
    dependent_reads: int = 0  # lookups whose coordinate is computed or swizzled
    vertex_instructions: int = 0
    vertex_temporaries: int = 0
    vertex_parameters: int = 0
    vertex_local_slots: int = 0
    parameter_lanes: int = 0  # scalar run-time parameters that are used
    samplers: int = 0  # in GLSL
    vertex_samplers: int = 0
    scalar_operations: int = 0  # as `alu_lanes`, but in GLSL with shared and unused lanes left out
    transcendentals: int = 0  # in GLSL: lanes of reciprocals, roots, exponentials and the like
    sines: int = 0  # of those, the trigonometric ones
    multiply_adds: int = 0  # of `scalar_operations`, those that read a third operand
    step_operations: int = 0  # of `scalar_operations` in GLSL, the comparisons, floors and the like
    curves: int = 0  # of `transcendentals`, all but the reciprocals
    # Counted only in GLSL, and with `linker_moves_work`.
    copied_coordinates: int = 0  # lanes of coordinates that are not computed for one lookup alone
    floors: int = 0  # in GLSL: of `step_operations`, the floors and fractions
    comparisons: int = 0  # and the comparisons
    # Of `scalar_operations`, all but GLSL's work on uniforms, which can fill any idle slot.
    per_pixel_operations: int = 0
    stalls: int = 0  # in GLSL, with `stalls_as_adreno`: slots in which nothing is ready to run

    def __getitem__(self, resource: str) -> int:
        amount: int = getattr(self, resource)
        return amount


def lane_amounts(lanes: int) -> dict[str, int]:
    """What plain arithmetic on so many lanes of per-pixel values counts as."""
    return {"alu_lanes": lanes, "scalar_operations": lanes, "per_pixel_operations": lanes}


RESOURCES = tuple(field.name for field in fields(Usage))
