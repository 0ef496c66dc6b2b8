"""Writes the statements that set the new varyings, for each configuration of a vertex shader.

The first choice is the author's own text. Where a varying holds no one expression of the author's,
its formula is printed from the graph, down to the parts that the author did write. Both give one
text for all configurations. The last choice is each build's own formula, from the graph alone.

In GLSL ES an operation is as precise as its most precise operand, and the fragment shader may have
had a more precise one than a printed formula does. An operand is then copied to a `highp` local.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import permutations

from codemotion.ir import graph as ir
from codemotion.ir import operations as ops
from codemotion.ir.graph import Interpolation, Node, Values, walk
from codemotion.ir.sites import Use
from codemotion.ir.zero_products import without_zero_products
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.linking.feeding_outputs import VERTEX_NAMES, output_name
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.regrouping_rules import Slow
from codemotion.languages.glsl.lowering.trace_builds import CLIP_POSITION, TracedBuild
from codemotion.languages.glsl.rewriting.carrier_layout import NewVarying
from codemotion.languages.glsl.rewriting.carrier_names import CarrierNamer
from codemotion.languages.glsl.rewriting.coarse_operands import CoarseOperands
from codemotion.languages.glsl.rewriting.evaluations import Evaluation, Evaluations, general
from codemotion.languages.glsl.rewriting.expression_printer import (
    ATOM,
    NamedLane,
    Printer,
    TermBuilder,
    VectorTerm,
    swizzled,
    too_coarse,
)
from codemotion.languages.glsl.rewriting.ifdef_generation import require_uncaptured
from codemotion.languages.glsl.rewriting.line_insertion import MovedLine
from codemotion.languages.glsl.rewriting.matrix_columns import column_term, matrix_columns
from codemotion.languages.glsl.rewriting.new_variables import FreshNames
from codemotion.languages.glsl.rewriting.slice_text import (
    WHY_COPIED,
    NeedsVariableError,
    SliceWriter,
)
from codemotion.languages.glsl.rewriting.slicing import NotCopyableError, Slicer, expression_at
from codemotion.languages.glsl.rewriting.vertex_scope import VertexScope, words_in
from codemotion.languages.glsl.tree import Unit, Variable
from codemotion.languages.glsl.tree_queries import IoVector, io_vectors, nodes_by_place
from codemotion.languages.glsl.types import Base
from codemotion.source.text import C_COMMENT

_FLOAT = re.compile(r"\d+\.\d*|\.\d+")
_MOST_ATTEMPTS = 12
_MOST_CANDIDATES = 3  # of the expressions that have one value
_AFFINE = (ops.ADD, ops.MULTIPLY, ops.NEGATE, ops.DOT, ops.VARIANT)


@dataclass
class MovedCode:
    lines: list[MovedLine]
    read: dict[str, Variable]  # the uniforms and varyings
    macros: dict[str, MovedLine]  # each `#define` that it needs
    copies: list[MovedLine]  # of constants and functions
    # What each varying must come to, in any build, where the text was not printed for that build.
    to_check: dict[NewVarying, Values] = field(default_factory=dict)

    @property
    def copies_blocks(self) -> bool:
        """Whether it has a whole `if` or the like, which may set more than the varyings need."""
        return any("{" in C_COMMENT.sub("", line.text) for line in self.lines)


class MovedCodeWriter:
    def __init__(
        self,
        pair: LoweredPair,
        varyings: Sequence[NewVarying],
        hosted: Mapping[Node, NamedLane],
        evaluations: Evaluations,
        names: FreshNames,
        namer: CarrierNamer,
        has_default: bool,
    ) -> None:
        """`has_default` is set if a new local is precise enough with no qualifier."""
        self._has_default = has_default
        self._pair, self._varyings, self._hosted = pair, varyings, hosted
        self._evaluations, self._names, self._namer = evaluations, names, namer
        self._host_leaves: dict[Node, NamedLane] = {}
        self._refused: set[Evaluation] = set()
        self._kept: set[str] = set()
        self._coarse = CoarseOperands(pair)
        self._columns = list(matrix_columns(pair))
        self._io = cache(io_vectors)
        # Those that each build prints for itself. The author's text would redo the host's work.
        self.printed = {
            each for each in varyings if not hosted.keys().isdisjoint(walk(each.values))
        }
        self._whole: dict[NewVarying, tuple[Evaluation, Values]] = {}
        self._parts: dict[Values, Evaluation] = {}
        self._uses: dict[NewVarying, list[Hashable]] = {}

    def codes(self, numbers: Sequence[int]) -> dict[int, MovedCode]:
        """For these builds, by number."""
        for _ in range(_MOST_ATTEMPTS):
            self._choose()
            codes = {}
            try:
                for number in numbers:
                    codes[number] = self._code(number)
                return codes
            except NeedsVariableError as needed:
                self._kept.add(needed.name)
            except NotCopyableError:
                if not self._refuse_failing(self._pair.builds[number]):
                    break
        self.printed.update(self._varyings)
        self._choose()
        return {number: self._code(number) for number in numbers}

    def in_build(self, values: Values, number: int) -> Values:
        graph = self._pair.graph

        def own(node: Node) -> Node | None:
            if node.op is ops.VARIANT:
                return graph.substitute([node.args[number]], own)[0]
            if node in self._hosted:
                stored = self._hosted[node]
                leaf = graph.node(ops.UNIFORM, data=ir.Uniform(stored.name, stored.lane))
                self._host_leaves[leaf] = stored
                return leaf
            if node.op is ops.INPUT and node.data.interpolation is Interpolation.COLOR:
                return graph.apply(ops.SATURATE, node)
            return None

        return tuple(without_zero_products(each, graph) for each in graph.substitute(values, own))

    # Choosing among the author's expressions

    def _choose(self) -> None:
        self._whole, self._parts, self._uses = {}, {}, {}

        def authored(values: Values) -> VectorTerm | None:
            candidates = self._evaluations.of_values(values)
            if values[0].op is ops.CONSTANT and len(values) == 1:
                candidates = list(filter(self._is_word, candidates))
            found = self._first_copyable(candidates)
            if found:
                self._parts[values] = found
            return found and VectorTerm(
                "", (), len(values), read=found, is_variable=self._is_name(found)
            )

        builder = TermBuilder(self._pair.graph, self._stored(self._members(0), {}), authored)
        terms, regrouped = [], list[Hashable]()
        for varying in (each for each in self._varyings if each not in self.printed):
            for site in varying.equal_sites:
                found = self._first_copyable([self._evaluations.of_site(site)])
                if found and _is_as_simple(site.values, varying.values):
                    self._whole[varying], self._uses[varying] = (found, site.values), [found]
                    break
            else:
                terms.append(self._term(varying, self.in_build(_formula(varying), 0), builder))
                self._uses[varying] = _reads(terms[-1])
                if _formula(varying) is not varying.as_written:
                    regrouped += self._uses[varying]
        coarse = set(filter(self._coarse.is_coarse, self._parts.values()))
        # Algebra may have split a coarse reciprocal off a quotient that the author had precise.
        inverses = {part for values, part in self._parts.items() if values[0].op is ops.RECIPROCAL}
        widened = too_coarse(terms, {*self._coarse.names, *coarse})
        parts = coarse & {*widened, *inverses.intersection(regrouped)}
        parts.update(
            use
            for varying, uses in self._uses.items()
            for use in uses
            if isinstance(use, Evaluation) and self._coarse.coarsens(use, varying.readers)
        )
        if parts:
            self._refused |= parts
            self._choose()

    def _term(self, varying: NewVarying, values: Values, builder: TermBuilder) -> VectorTerm:
        def operand(slow: Slow) -> VectorTerm | None:
            cells = slow.values[self._pair.builds[0].trace]
            return builder.authored(cells) if slow.type.is_matrix else builder.of(cells)

        for column in self._columns:
            cells = self.in_build(column.values, 0)
            if {*values} <= {*cells} and len(values) > 1 and (term := column_term(column, operand)):
                form = swizzled("{}", len(cells), list(map(cells.index, values)))
                return term if values == cells else VectorTerm(form, [(term, ATOM)], len(values))
        # A regrouped value or a window position is rounded anew anyway. Others may need their bits.
        is_regrouped = all(site.use is Use.GATHERED for site in varying.readers)
        inputs = (node.data.name for node in walk(values) if node.op is ops.INPUT)
        may_cancel = is_regrouped or CLIP_POSITION in inputs
        return builder.of(_cancelled(values, self._pair.graph) if may_cancel else values)

    def _first_copyable(self, candidates: Iterable[Evaluation | None]) -> Evaluation | None:
        slicer = Slicer(self._pair.builds[0].fragment_unit, lambda _: False)
        for each in list(candidates)[:_MOST_CANDIDATES]:
            if each and each not in self._refused:
                try:
                    slicer.steps(each)
                    return each
                except NotCopyableError:
                    self._refused.add(each)
        return None

    def _is_word(self, evaluation: Evaluation) -> bool:
        """Such as `PI`, be it a macro or a constant."""
        place = evaluation.place
        return not place.expansions and self._pair.fragment.source[place.span].isidentifier()

    def _is_name(self, evaluation: Evaluation) -> bool:
        return isinstance(expression_at(evaluation, self._pair.builds[0].fragment_unit), tree.Name)

    def _refuse_failing(self, build: TracedBuild) -> bool:
        """Tries each expression alone. False if all of them pass."""
        known = len(self._refused)
        for each in {e for uses in self._uses.values() for e in uses if isinstance(e, Evaluation)}:
            try:
                if _is_in(each, build.fragment_unit):
                    self._written(self._scope(build), {each._replace(lanes=()): "_"}, ())
            except NeedsVariableError:
                pass
            except NotCopyableError:
                self._refused.add(each)
        return len(self._refused) > known

    # Writing for one build

    def _scope(self, build: TracedBuild) -> VertexScope:
        pair = self._pair
        assert build.vertex is not None
        assert build.vertex_unit
        vertex = build.vertex_unit, pair.partners[build.vertex].source
        fragment = build.fragment_unit, pair.fragment.source
        return VertexScope(fragment, vertex, self._names.copy(), pair.is_declarable)

    def _written(
        self,
        scope: VertexScope,
        carriers: Mapping[Evaluation, str],
        parts: Iterable[Evaluation],
    ) -> tuple[SliceWriter, list[MovedLine]]:
        slicer = Slicer(scope.fragment_unit, scope.is_present)
        writer = SliceWriter(scope, carriers, self._kept, self._has_default, self._namer.of_copy)
        return writer, writer.lines([s for each in (*carriers, *parts) for s in slicer.steps(each)])

    def _code(self, number: int) -> MovedCode:
        build, members = self._pair.builds[number], self._members(number)
        unit, scope = build.fragment_unit, self._scope(build)

        def is_available(use: Hashable) -> bool:
            if isinstance(use, Evaluation):
                return _is_in(use, unit)
            macro = unit.macros.get(str(use))
            return use in members or bool(macro and _FLOAT.fullmatch(macro.text))

        shared = [each for each, uses in self._uses.items() if all(map(is_available, uses))]
        carriers = {self._whole[each][0]: each.name for each in shared if each in self._whole}
        uses = [use for each in shared if each not in self._whole for use in self._uses[each]]
        parts = [use for use in uses if isinstance(use, Evaluation)]
        writer, lines = self._written(scope, carriers, parts)
        formulas = {
            each: self.in_build(_formula(each), 0)
            if each in shared
            else self.in_build(each.values, number)
            for each in self._varyings
            if each.name not in carriers.values() and (each in shared or self._is_read(each, build))
        }

        def authored(values: Values) -> VectorTerm | None:
            if (part := self._parts.get(values)) not in parts or part is None:
                return None
            text = writer.expression(part)
            form = text.text.replace("{", "{{").replace("}", "}}")
            return VectorTerm(
                form, (), len(values), text.binds, read=part, is_variable=self._is_name(part)
            )

        # A parameter of the first build may be a macro in this one.
        members = {**self._members(0), **members}
        hooks = dict.fromkeys(shared, authored)
        lines += self._printed(formulas, members, hooks, scope, build)
        to_check = {v: self._whole[v][1] if v in self._whole else _formula(v) for v in shared}
        copies = [scope.copies[origin] for origin in sorted(scope.copies)]
        return MovedCode(lines, scope.read, scope.macros, copies, to_check)

    def _printed(
        self,
        formulas: Mapping[NewVarying, Values],
        members: Mapping[str, IoVector],
        authored: Mapping[NewVarying, Callable[[Values], VectorTerm | None]],
        scope: VertexScope,
        build: TracedBuild,
    ) -> list[MovedLine]:
        def built(spelled: Mapping[str, str]) -> list[VectorTerm]:
            builder = cache(partial(TermBuilder, self._pair.graph, self._stored(members, spelled)))
            return [self._term(v, each, builder(authored.get(v))) for v, each in formulas.items()]

        def local(term: VectorTerm) -> str:
            name = next(
                (v.name for v, root in zip(formulas, terms, strict=True) if root is term), ""
            )
            if not name:
                hints[name := scope.fresh_name(self._namer.of_values(term.values))] = term.base
            return name

        assert build.vertex_unit
        terms, spelled, lines = built({}), {}, []
        hints: dict[str, Base] = {}
        coarse_parts = filter(self._coarse.is_coarse, self._parts.values())
        for name in (use for term in terms for use in _reads(term) if isinstance(use, str)):
            if name in members and name in build.fragment_unit.definitions:
                spelled[name] = scope.imported(name)
            elif name in members:
                scope.read[members[name].variable.name] = members[name].variable
        widened = too_coarse(terms, {*self._coarse.names, *coarse_parts})
        if any(isinstance(each, Evaluation) for each in widened):
            raise NotCopyableError
        copies = {}
        for name in map(str, widened):
            type_, copy = members[name].type, scope.fresh_name(self._namer.of_copy(name))
            text = f"{type_.name} {copy} = {spelled.get(name, name)};"
            copies[copy] = MovedLine(text, declares=type_.base)
            spelled[name] = copy
        terms = built(spelled) if spelled else terms
        printer = Printer(terms, local)
        for varying, term in zip(formulas, terms, strict=True):
            known, value = len(printer.locals), printer.spell(term).text
            for type_name, name, text in printer.locals[known:]:
                declared = f"{type_name} {name}" if name in hints else name
                base = None if type_name == "bool" else hints.get(name)
                lines.append(MovedLine(f"{declared} = {text};", declares=base))
            lines += [MovedLine(f"{varying.name} = {value};")] * (value != varying.name)
        lines = _with_copies(lines, copies)
        forms = [term.form for term in _all_terms(terms) if not isinstance(term.read, Evaluation)]
        forms += (type_name for type_name, _, _ in printer.locals)
        require_uncaptured(forms, build.vertex_unit, scope.vertex_source, but=spelled)
        return lines

    def _alike(self, build: TracedBuild) -> list[TracedBuild]:
        """Builds that the vertex shader cannot tell apart share their code."""
        key = build.vertex, build.setting
        return [each for each in self._pair.builds if (each.vertex, each.setting) == key]

    def _is_read(self, varying: NewVarying, build: TracedBuild) -> bool:
        places = [self._pair.addresses[site].place for site in varying.readers]
        return any(p in nodes_by_place(b.fragment_unit) for b in self._alike(build) for p in places)

    def _members(self, number: int) -> dict[str, IoVector]:
        """What the vertex shader reads for each vector of either stage."""
        build = self._pair.builds[number]
        assert build.vertex is not None
        assert build.vertex_unit
        redeclared = self._pair.sharing[build.vertex].redeclared
        members = dict(
            self._io(*(b.fragment_unit for b in self._alike(build)), build.fragment_unit)
        )
        own = self._io(build.vertex_unit)
        for name, _, variable in [each for each in members.values() if each.variable.block]:
            if output := output_name(variable, build.fragment_unit, build.vertex_unit):
                members[name] = own[output + name.removeprefix(variable.name)]
        return members | {
            n: each for n, each in own.items() if each.variable.name not in redeclared
        }

    def _stored(
        self, members: Mapping[str, IoVector], spelled: Mapping[str, str]
    ) -> Callable[[Node], NamedLane]:
        def stored(leaf: Node) -> NamedLane:
            if leaf in self._host_leaves:
                return self._host_leaves[leaf]
            name, type_, _ = members[VERTEX_NAMES.get(leaf.data.name, leaf.data.name)]
            is_float = type_.base is Base.FLOAT
            return NamedLane(spelled.get(name, name), type_.size, leaf.data.lane, is_float)

        return stored


def _cancelled(values: Values, graph: ir.Graph) -> Values:
    """With `uv` for each `uv * size / size`."""

    def dividend(node: Node) -> Node | None:
        for product, inverse in permutations(node.args) if node.op is ops.MULTIPLY else ():
            if product.op is ops.MULTIPLY and inverse.op is ops.RECIPROCAL:
                for other, factor in permutations(product.args):
                    if factor is inverse.args[0] and inverse.finite:
                        return other
        return None

    return graph.substitute(values, dividend)


def _with_copies(lines: Sequence[MovedLine], copies: Mapping[str, MovedLine]) -> list[MovedLine]:
    """Each stands right above its first use, and the first says why it is there."""
    result, waiting = [], dict(copies)
    for line in lines:
        for word in words_in(line.text):
            why = WHY_COPIED * (len(waiting) == len(copies))
            if copy := waiting.pop(word, None):
                result.append(copy._replace(text=copy.text + why))
        result.append(line)
    return result


def _is_in(evaluation: Evaluation, unit: Unit) -> bool:
    places = (evaluation.place, *(each.place for each in evaluation.route))
    return all(place in nodes_by_place(unit) for place in places)


def _all_terms(roots: Sequence[VectorTerm]) -> list[VectorTerm]:
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for term in found:
        fresh = dict.fromkeys(part for part, _ in term.parts if part not in seen)
        found += fresh
        seen.update(fresh)
    return found


def _reads(root: VectorTerm) -> list[Hashable]:
    return [term.read for term in _all_terms([root]) if term.read is not None]


def _formula(varying: NewVarying) -> Values:
    written = varying.as_written
    return written if written and _is_as_simple(written, varying.values) else varying.values


def _is_as_simple(written: Values, planned: Values) -> bool:
    """False if the plan's value is affine only because algebra took something out of the text's."""
    if written == planned:
        return True
    varying = {
        node for node in walk(general(written)) if not node.uniform and node.op not in _AFFINE
    }
    return varying <= set(walk(planned))
