"""Tells where GLSL ES would compute the author's text less precisely than a carrier needs it.

An operation is as precise as its most precise operand. Locals are precise in the vertex shader, so
only an operation on uniforms and varyings alone can be coarse there.
"""

from collections.abc import Sequence
from functools import cached_property

from codemotion.ir.graph import Node, walk
from codemotion.ir.sites import Site, WorkKind
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.merge_traces import live_works
from codemotion.languages.glsl.lowering.regrouping_rules import slow_in, values_of
from codemotion.languages.glsl.lowering.trace import Computation
from codemotion.languages.glsl.rewriting.evaluations import Evaluation
from codemotion.languages.glsl.rewriting.slicing import Slicer, expression_at
from codemotion.languages.glsl.tree_queries import io_vectors
from codemotion.languages.glsl.types import Precision


class CoarseOperands:
    def __init__(self, pair: LoweredPair) -> None:
        self._pair, self._unit = pair, pair.builds[0].fragment_unit
        # Those that some build reads with less precision than its fragment shader can have.
        self.names = {
            name
            for build in pair.builds
            if build.setting.es and build.vertex_unit
            for unit in (build.fragment_unit, build.vertex_unit)
            for each in io_vectors(unit).values()
            if Precision.NONE < each.precision < pair.finest_precision(build.fragment_unit)
            for name in (each.name, each.variable.name)
        }

    def has_no_others(self, evaluation: Evaluation) -> bool:
        return self._are_all_of(expression_at(evaluation, self._unit))

    def coarsens(self, evaluation: Evaluation, readers: Sequence[Site]) -> bool:
        """Whether the text computes coarsely a value that these readers had at full precision.

        The graph has one node for the author's `1.0 / size`, for `1.0 / s` with a precise copy
        `s`, and for the factor that regrouping takes out of `p / size`.
        """
        precise = self._computed_precisely(readers) if self._operations else ()
        suspects = {c.written for c in self._operations if any(v in precise for v in c.values)}
        if not suspects:
            return False
        steps = Slicer(self._unit, lambda _: False).steps(evaluation)
        roots = (expression_at(evaluation, self._unit), *(step.node for step in steps))
        return any(node in suspects for root in roots for node in tree.descendants(root))

    @cached_property
    def _operations(self) -> list[Computation]:
        """Those with coarse operands alone."""
        computations = self._pair.builds[0].trace.computations if self.names else ()
        return [each for each in computations if each.written and self._are_all_of(each.written)]

    def _computed_precisely(self, readers: Sequence[Site]) -> set[Node]:
        coarse = {each.span for each in self._operations}
        works = live_works(self._pair.listing.works, readers, ())
        precise = (w for w in works if w.kind is WorkKind.ARITHMETIC and w.span not in coarse)
        found: set[Node] = set()
        for work in precise:  # `1.0 * texel` only passes its operand on
            found |= {*work.values}.difference(*(site.values for site in work.operands))
        for form in self._pair.regrouped.values():
            if new := [slow for slow, sites in form.sites.items() if sites[0] in readers]:
                found |= {*walk(values_of(new))} - {*walk(values_of(slow_in(form.found.old)))}
        return found

    def _are_all_of(self, root: tree.Node) -> bool:
        variables = (n.variable for n in tree.descendants(root) if isinstance(n, tree.Name))
        # What a parameter stands for may be written in its place.
        coarse = (v.name in self.names or v.storage is tree.Storage.PARAMETER for v in variables)
        return bool(self.names) and next(coarse, False) and all(coarse)
