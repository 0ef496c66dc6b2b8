"""Estimates what a shader uses once a compiler has inlined, unrolled and shared equal values.

The machine assumed has four lanes, a multiply-add, and free swizzles, negations and copies.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping

from codemotion.ir import operations as ops
from codemotion.ir import plan as plans
from codemotion.ir.graph import Node, Type, Values, unvaried, walk
from codemotion.ir.plan import Expression, Plan
from codemotion.ir.sites import UPPER_HALF, Listing, Site, Use, Work, WorkKind, scalar_amounts
from codemotion.languages.glsl.lowering.merge_traces import is_unswizzled_input, live_works
from codemotion.languages.glsl.lowering.trace import Trace
from codemotion.languages.glsl.resources.adreno_stalls import adreno_stalls
from codemotion.languages.glsl.resources.linker_motion import linker_motion
from codemotion.languages.glsl.resources.mali400_instructions import mali400_instructions
from codemotion.languages.glsl.resources.midgard_bundles import midgard_bundles
from codemotion.languages.glsl.resources.varying_packing import Varyings
from codemotion.languages.glsl.resources.vector_program import vector_program
from codemotion.languages.glsl.tree import Variable
from codemotion.targets import Rules
from codemotion.targets.usage import lane_amounts


def count_vertex_work(trace: Trace, outputs: Iterable[Variable]) -> int:
    """The instructions that these outputs need."""
    needed = set(walk(scalar.node for each in outputs for scalar in trace.outputs[each]))
    return sum(each.count for each in trace.computations if not needed.isdisjoint(each.values))


class WorkCounts:
    """Counts the work that is left once the plan is applied."""

    def __init__(self, listing: Listing, plan: Plan, rules: Rules, varyings: Varyings) -> None:
        self.totals: Counter[str] = Counter(indirections=1)  # by the fields of `Usage`
        self._plan, self._rules = plan, rules
        self._lanes: dict[tuple[Hashable, int], Node | None] = {}  # None for a carrier's
        self.uniforms: dict[str, set[int]] = defaultdict(set)  # with the lanes that are read
        self.uploads: set[Values] = set()  # the new uniforms that the host computes
        self._scalars: set[Node] = set()
        self._counted: set[Hashable] = set()
        self._depths: dict[Work, int] = {}
        works = live_works(listing.works, listing.outputs, listing.effects, plan.replacements)
        linked = None
        if rules.linker_moves_work:
            linked = linker_motion(listing, plan, works, rules.linker_splits_vectors)
        self._hoisted = linked.hoisted if linked else frozenset()
        for work in works:
            self._work(work)
        for site in listing.outputs:
            self._leaves(site.values if site.lanes else ())
        totals = self.totals
        carried = {v for c in plan.carriers for v in c.values.values()} | self._hoisted
        totals.update(scalar_amounts(self._scalars - self._hoisted, carried))
        totals["instructions"] = totals["alu"] + totals["lookups"]
        totals["attributes"] = len({name for name, _ in self._lanes})
        totals["input_lanes"] = len(self._lanes)
        if rules.linker_merges_lanes:
            new: dict[Hashable, Node] = {
                (c.interpolator, c.lane): c.values[listing.program] for c in plan.carriers
            }
            values = ((key, leaf or new.get(key)) for key, leaf in self._lanes.items())
            totals["input_lanes"] = len({_held(value) if value else key for key, value in values})
        totals["parameter_lanes"] = sum(map(len, (*self.uniforms.values(), *self.uploads)))
        if linked:
            totals["input_lanes"] = linked.input_lanes
            totals["attributes"] = -(-linked.input_lanes // 4)  # it packs the lanes into rows
            totals["parameter_lanes"] = linked.parameter_lanes + sum(map(len, self.uploads))
            totals["copied_coordinates"] = _copied_coordinates(linked.operands)
            totals["stalls"] = adreno_stalls(linked) if rules.stalls_as_adreno else 0
        if linked and (rules.packs_as_mali400 or rules.packs_as_midgard):
            pack = mali400_instructions if rules.packs_as_mali400 else midgard_bundles
            totals["instructions"] = pack(vector_program(listing, plan, works, linked, varyings))

    def _work(self, work: Work) -> None:
        depth = max(map(self._site, work.operands), default=0)
        is_texture = work.kind in (WorkKind.LOOKUP, WorkKind.KILL)
        if is_texture:
            is_dependent = depth or any(
                site.producers and self._is_computed(site) for site in work.operands
            )
            depth = max(depth, 1) + bool(is_dependent)
            self.totals["indirections"] = max(self.totals["indirections"], depth)
        self._depths[work] = depth
        if self._rules.hoists_uniform_work and work.is_uniform:
            return
        if work.count and not self._is_hoisted(work) and self._is_first(work.values or work):
            self.totals["lookups" if is_texture else "alu"] += work.count
            self.totals["alu_lanes"] += 0 if is_texture else max(len(work.values), work.count)
        self._scalars.update(work.scalars or ())

    def _is_hoisted(self, work: Work) -> bool:
        computed = [value for value in work.values if not value.is_leaf]
        return bool(computed) and self._hoisted.issuperset(computed)

    def _is_computed(self, site: Site) -> bool:
        if site in self._plan.replacements:
            return isinstance(self._plan.replacements[site], plans.Sum | plans.Regrouped)
        return any(w.count or any(map(self._is_computed, w.operands)) for w in site.producers)

    def _is_first(self, key: Hashable) -> bool:
        is_new = key not in self._counted
        self._counted.add(key)
        return is_new

    def _site(self, site: Site) -> int:
        """Returns how many lookups, one after another, it waits for."""
        if replacement := self._plan.replacements.get(site):
            if isinstance(replacement, plans.Regrouped):
                return self._depths[replacement.way.work]
            if site.use is Use.COORDINATE and self._is_first((Use.COORDINATE, site.values)):
                self._coordinate(replacement)
            return self._expression(replacement, len(site.values))
        self._leaves(site.uncopied)
        is_free = site.use is not Use.COORDINATE or (
            site.reads_upper_half and self._rules.reads_upper_half
        )
        if not is_free and self._is_first((Use.COORDINATE, site.values)):
            self.totals["swizzled_coordinates"] += site.swizzled
            self.totals["dependent_reads"] += not is_unswizzled_input(site.values)
        return max((self._depths[work] for work in site.producers), default=0)

    def _leaves(self, values: Values) -> None:
        for leaf in map(unvaried, values):
            if leaf.op is ops.INPUT:
                self._lanes[leaf.data.name, leaf.data.lane] = leaf
            elif leaf.op is ops.UNIFORM:
                lanes = () if leaf.type is Type.SAMPLER else (leaf.data.lane,)
                self.uniforms[leaf.data.name].update(lanes)

    def _coordinate(self, coordinate: Expression) -> None:
        is_stored = isinstance(coordinate, plans.Carried | plans.Read)
        is_direct = (
            coordinate.lanes == tuple(range(len(coordinate.lanes)))
            if isinstance(coordinate, plans.Carried)
            else isinstance(coordinate, plans.Read) and is_unswizzled_input(coordinate.leaves)
        )
        if isinstance(coordinate, plans.Carried) and self._rules.reads_upper_half:
            is_direct |= coordinate.lanes == UPPER_HALF
        self.totals["swizzled_coordinates"] += is_stored and not is_direct
        self.totals["dependent_reads"] += not is_direct

    def _expression(self, whole: Expression, size: int) -> int:
        depth = 0
        for part in filter(self._is_first, plans.parts(whole)):
            match part:
                case plans.Carried(interpolator, lanes):
                    self._lanes |= {(interpolator, lane): None for lane in lanes}
                case plans.Read(leaves):
                    self._leaves(leaves)
                case plans.Hosted(values):
                    self.uploads.add(values)
                case plans.Sum(terms):
                    count = len(terms) - any(len(term) == 1 for term in terms)
                    self.totals.update(lane_amounts(count * size), alu=count)
                case plans.Fetch(coordinate=coordinate):
                    self.totals["lookups"] += 1
                    self._coordinate(coordinate)
                    depth = max(depth, 1 + isinstance(coordinate, plans.Sum))
        self.totals["indirections"] = max(self.totals["indirections"], depth)
        return depth


def _held(value: Node) -> Hashable:
    """Equal for two lanes to which the vertex shader writes the same."""
    is_passed_down = value.op is ops.INPUT and value.args
    return (value.args, value.data.interpolation) if is_passed_down else value


def _copied_coordinates(operands: Mapping[Node, Values]) -> int:
    """On VideoCore an operation with no other use writes straight to the texture unit.

    Any other lane of a coordinate is copied there. So carrying `uv + offset` trades the addition
    for a copy, and only adds a varying.
    """
    lookups = {(node.data.sampler, own) for node, own in operands.items() if node.op is ops.SAMPLE}
    lanes = [lane for _, coordinate in lookups for lane in coordinate]
    uses = Counter(lanes)
    uses.update(each for node, own in operands.items() if node.op is not ops.SAMPLE for each in own)
    return sum(uses[lane] > 1 or not operands[lane] for lane in lanes)
