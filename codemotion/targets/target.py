"""A target's limits and costs, and what they allow a rewrite to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from codemotion.targets.usage import Usage, lane_amounts

SHORT_SHADER = 120  # instructions; edits to a shorter one are priced as if it had so many
# What any rewrite at all is worth: in small edits, and in edits to a shader of its own length.
_REWRITE = 4, 20
_REWRITE_TO_DIRECT_READS = 2, 6  # for one that also ends most dependent reads


@dataclass(frozen=True)
class Rules:
    never_add_indirections: bool = False
    # The driver shares equal values, drops copies, renames and reorders. What remains is counted.
    driver_optimizes: bool = False
    # Lookups take no swizzle, so the driver adds a copy and with it a dependent read.
    copies_swizzled_coordinates: bool = False
    # Arithmetic has only R300's few swizzles for x, y and z. Needs `driver_optimizes`.
    limits_color_swizzles: bool = False
    # An instruction of up to three lanes issues with a one-lane one. Needs `driver_optimizes`.
    pairs_narrow_instructions: bool = False
    fog_and_position_take_interpolators: bool = False
    # Desktop GLSL's uniforms take only their components, as OpenGL counts, and not rows of four.
    counts_uniform_components: bool = False
    # The driver computes what depends only on uniforms once for each draw, so that it is free.
    hoists_uniform_work: bool = False
    # Fragment arithmetic has 16 bits. A varying that is used as a coordinate as it is keeps more.
    half_float_fragments: bool = False
    # The linker moves work on single floats that is a varying's only use, as Mesa's does.
    linker_moves_work: bool = False
    linker_splits_vectors: bool = False  # so it moves work on vectors too
    # In GLSL, `instructions` are those of Mesa's Mali-400 driver. Needs `linker_moves_work`.
    packs_as_mali400: bool = False
    # In GLSL, a lookup takes a varying's `zw` as directly as its `xy`.
    reads_upper_half: bool = False
    # As `packs_as_mali400`, but `instructions` are the bundles of a Mali-T600 to T880.
    packs_as_midgard: bool = False
    # It has no `floor` or `fract`, so GLSL's may become conversions to integers of 16 bits or more.
    truncates_floors: bool = False
    # In GLSL, `stalls` are the `nop`s of an Adreno 3xx. Needs `linker_moves_work`.
    stalls_as_adreno: bool = False
    # In assembly, the driver shares whole instructions and no single lanes. It joins like sums in
    # pairs, and any coordinate in a wider vector counts as swizzled. Needs `driver_optimizes`.
    keeps_vectors_whole: bool = False
    # In GLSL, lanes of varyings that hold the same value take one input lane between them.
    linker_merges_lanes: bool = False


@dataclass(frozen=True)
class Target:
    name: str
    description: str
    limits: Mapping[str, int]  # by resource; one that is absent has no limit
    costs: Mapping[str, float]  # of one unit of each resource; one that is absent is free
    rules: Rules = field(default_factory=Rules)
    margin: float = 0.0  # the least gain, as a share of the cost, for a rewrite that only cleans up
    noise: float = 0.0  # the same, for any rewrite
    es_version: int = 0  # the newest GLSL ES that it compiles; 0 if it is not OpenGL ES
    chip: str = ""  # whose compiler `--native` asks
    edit_price: float = 0.0  # the share of a shader's cost that a small edit to GLSL must save
    least_gain: float = 0.0  # in units of cost: what a rewrite must save on top of `noise`

    def price(self, **amounts: float) -> float:
        return sum(self.costs.get(resource, 0.0) * amount for resource, amount in amounts.items())

    @property
    def carries_uniforms(self) -> bool:
        """Whether a bare uniform is worth a carrier, since each lane saves an instruction."""
        instruction = self.price(instructions=1, alu=1, **lane_amounts(4))
        return 0 < instruction <= self.price(parameter_lanes=1) - self.price(input_lanes=1)

    def cost(self, usage: Usage) -> float:
        total = sum(price * usage[resource] for resource, price in self.costs.items())
        return round(total, 9)  # so that equal programs tie, whatever the order of the sum

    def exceeded(self, usage: Usage) -> tuple[str, ...]:
        return tuple(name for name, limit in self.limits.items() if usage[name] > limit)

    def excess(self, usage: Usage) -> float:
        """How far over the limits, as the sum of each overshoot's share of its limit."""
        limits = self.limits
        return sum((usage[n] - limits[n]) / max(limits[n], 1) for n in self.exceeded(usage))

    def now_fits(self, before: Usage, after: Usage) -> bool:
        return bool(self.exceeded(before)) and not self.exceeded(after)

    def trusts(self, before: Usage, after: Usage, only_cleans: bool) -> bool:
        """Whether a rewrite gains enough to show after the driver's own compiler."""
        least = max(self.noise, self.margin * only_cleans)
        bar = self.cost(before) * (1 - least) - self.least_gain
        is_enough = not (least or self.least_gain) or self.cost(after) <= bar
        if self.edit_price:
            is_direct = self._makes_reads_direct(before, after)
            edits, share = _REWRITE_TO_DIRECT_READS if is_direct else _REWRITE
            price = self.edit_price * max(edits * SHORT_SHADER, share * self.cost(before))
            is_enough &= self.cost(after) <= self.cost(before) - price
        return is_enough or self.now_fits(before, after)

    def _makes_reads_direct(self, before: Usage, after: Usage) -> bool:
        """Most of them, and with a spare row for each: a read of a packed one stays dependent."""
        rows = before.interpolators + before.dependent_reads
        has_rows = rows <= self.limits.get("interpolators", rows)
        return has_rows and 2 * after.dependent_reads < before.dependent_reads

    def violations(self, before: Usage, after: Usage) -> tuple[str, ...]:
        """The limits that a rewrite newly exceeds, or exceeds by more."""
        worse = [name for name in self.exceeded(after) if after[name] > before[name]]
        if self.rules.never_add_indirections and after.indirections > before.indirections:
            worse.append("indirections")
        return tuple(dict.fromkeys(worse))
