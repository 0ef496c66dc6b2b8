"""Adds to a vertex shader the code that writes the carriers, and declares what that code reads.

A vertex shader can read its own outputs, so the code runs last and starts from their final values.
It goes at the end of `main`. If `main` can return early, or has a local that hides a name that the
code needs, it is renamed and a new `main` calls it first. Nothing else changes.

In GLSL ES an operation is as precise as its most precise operand, and the fragment shader may have
copied a medium-precision uniform into a high-precision local. So such uniforms are copied here too.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from codemotion.ir import graph as ir
from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Interpolation, Node, walk
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.linking.shared_uniforms import UniformSharing, declarations_of
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.lowering.trace_builds import VERTEX_NAMES, TracedBuild
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.rewriting.dead_code import delete_declarators
from codemotion.languages.glsl.rewriting.expression_printer import (
    CALLS,
    NamedLane,
    Printer,
    TermBuilder,
)
from codemotion.languages.glsl.rewriting.ifdef_generation import (
    Units,
    conditional,
    conditional_rows,
    joined,
    require_uncaptured,
)
from codemotion.languages.glsl.rewriting.line_insertion import above_heading, lines_before
from codemotion.languages.glsl.rewriting.new_variables import (
    FreshNames,
    HostUniforms,
    NewVarying,
    Row,
    declare_varyings,
    precision_row,
)
from codemotion.languages.glsl.side_effects import Effects
from codemotion.languages.glsl.tree import Configuration, Precision, Storage, Variable
from codemotion.languages.glsl.tree_queries import IoVector, io_vectors
from codemotion.languages.glsl.types import Base
from codemotion.source import Edit, Span, Stage

_HEADING = "// Moved here from the fragment shader."
_INDENT = "    "


class MovedCode:
    """The carriers' values in one build, as terms over the vertex shader's own variables."""

    def __init__(
        self,
        graph: Graph,
        builds: Sequence[TracedBuild],
        number: int,
        varyings: Sequence[NewVarying],
        hosted: Mapping[Node, NamedLane],
        redeclared: set[str],
    ) -> None:
        """`redeclared` names unused uniforms to declare anew, as the fragment shader has them."""
        build = builds[number]
        assert build.vertex_unit
        self.build = build
        self._hosted = hosted
        # Builds that the vertex shader cannot tell apart share their code, and so their uniforms.
        alike = (b for b in builds if (b.vertex, b.setting) == (build.vertex, build.setting))
        units = (*(each.fragment_unit for each in alike), build.fragment_unit, build.vertex_unit)
        self._members = {
            name: member
            for unit in units
            for name, member in io_vectors(unit).items()
            if unit is not build.vertex_unit or member.variable.name not in redeclared
        }
        self._graph, self._number = graph, number
        self._host_leaves: dict[Node, NamedLane] = {}
        zero = graph.constant(0)
        self.values = [
            graph.substitute([each.lanes.get(lane, zero) for lane in range(each.size)], self._own)
            for each in varyings
        ]
        nodes = (node for values in self.values for node in walk(values))
        leaves = (node for node in nodes if node.op in (ops.UNIFORM, ops.INPUT))
        read = (self._member(leaf) for leaf in leaves if leaf not in self._host_leaves)
        self.read = {member.name: member for member in read}
        self.redeclared = redeclared & {member.variable.name for member in self.read.values()}

    def _own(self, node: Node) -> Node | None:
        graph = self._graph
        if node.op is ops.VARIANT:
            return graph.substitute([node.args[self._number]], self._own)[0]
        if node in self._hosted:
            stored = self._hosted[node]
            leaf = graph.node(ops.UNIFORM, data=ir.Uniform(stored.name, stored.lane))
            self._host_leaves[leaf] = stored
            return leaf
        if node.op is ops.INPUT and node.data.interpolation is Interpolation.COLOR:
            return graph.apply(ops.SATURATE, node)
        return None

    def _member(self, leaf: Node) -> IoVector:
        return self._members[VERTEX_NAMES.get(leaf.data.name, leaf.data.name)]

    def printer(self, copies: Mapping[str, str], names: FreshNames) -> tuple[Printer, list[str]]:
        """`copies` names the high-precision copy of each vector that has one."""

        def stored(leaf: Node) -> NamedLane:
            if leaf in self._host_leaves:
                return self._host_leaves[leaf]
            name, type_, _ = self._member(leaf)
            is_float = type_.base is Base.FLOAT
            return NamedLane(copies.get(name, name), type_.size, leaf.data.lane, is_float)

        terms = list(map(TermBuilder(self._graph, stored).of, self.values))
        printer = Printer(terms, lambda: names.fresh("moved"))
        return printer, [printer.spell(term).text for term in terms]


class VertexEditor:
    def __init__(
        self,
        program: GlslShader,
        codes: Sequence[MovedCode],
        varyings: Sequence[NewVarying],
        names: FreshNames,
        sharing: UniformSharing,
        needs_high: bool,
    ) -> None:
        """`needs_high` is set if the fragment shader may have computed in high precision."""
        self._program = program
        self._sharing = sharing
        self._needs_high = needs_high
        self._redeclared = {name for code in codes for name in code.redeclared}
        self._varyings = varyings
        self._names = names
        self._codes = {code.build.setting: code for code in reversed(codes)}
        units = {code.build.setting: code.build.vertex_unit for code in codes}
        # A configuration that this fragment shader lacks must go on compiling for other partners.
        for configuration, unit in program.units.items():
            if not any(configuration.agrees_with(setting) for setting in units):
                units[configuration] = unit
        self._units: Units = {c: unit for c, unit in units.items() if unit}

    def edits(self, hosted: HostUniforms) -> list[Edit]:
        mains: dict[tuple[Span, Span], dict[Configuration, tree.Unit]] = {}
        for configuration, unit in self._units.items():
            whole, name = map(tree.ordinary_span, (unit.main.place, unit.main.name_place))
            if not (whole and name):
                why = "the vertex shader's main is not ordinary text"
                raise UnsupportedError(why, unit.main.span, self._program.source)
            mains.setdefault((whole, name), {})[configuration] = unit
        declared = [p for u in self._units.values() for p in declarations_of(self._redeclared, u)]
        edits = delete_declarators(self._program.source, declared)
        for (whole, name), units in mains.items():
            edits += self._edit(whole, name, units, hosted)
        return edits

    def _edit(self, main: Span, name: Span, units: Units, hosted: HostUniforms) -> list[Edit]:
        source = self._program.source
        offset = above_heading(source, main.start)
        codes = {c: self._code_for(c, unit) for c, unit in units.items()}

        def highp(default: Callable[[tree.Unit], Precision]) -> Row:
            wanted = {c: (Precision.HIGH, default(unit)) for c, unit in units.items()}
            return precision_row(wanted, units, offset)

        high = highp(lambda unit: self._default(unit, self._needs_high))
        integers = highp(lambda _: Precision.NONE)
        rows = self._uniforms(codes, units, offset)
        rows += hosted.declarations(highp(lambda unit: self._default(unit, True)))
        rows += declare_varyings(self._varyings, Stage.VERTEX, high, units, offset)
        edits = [lines_before(source, offset, [*conditional_rows(rows, units), ""])]
        read = [member for code in codes.values() if code for member in code.read.values()]
        coarse = (m.name for m in read if m.variable.precision in (Precision.LOW, Precision.MEDIUM))
        copies = {each: self._names.fresh(_stem(each) + "_high") for each in dict.fromkeys(coarse)}
        statements = {
            c: self._statements(codes[c], u, copies, high[c], integers[c]) for c, u in units.items()
        }
        body = [_HEADING, *conditional(statements, units)]
        needed = {member.variable.name for member in read}
        if not any(_needs_wrapper_main(unit, needed) for unit in units.values()):
            return [*edits, lines_before(source, main.end - 1, body, self._indent(units))]
        renamed, newline = self._names.fresh("main_"), source.newline_at(main.end)
        lines = [
            line if line.startswith("#") else _INDENT + line for line in (f"{renamed}();", *body)
        ]
        wrapper = newline.join(["", "", "void main()", "{", *lines, "}"])
        return [*edits, Edit(name, renamed), Edit(Span(main.end, main.end), wrapper)]

    def _default(self, unit: tree.Unit, must_be_exact: bool) -> Precision:
        """The default precision for floats, if new declarations can rely on it.

        Where the shader sets none, many hosts put their own in front. RetroArch does not.
        """
        is_own = "float" in unit.qualified or self._program.is_sectioned
        is_known = not unit.open_text.has_precision and (is_own or not must_be_exact)
        return unit.main.default_precision if is_known else Precision.NONE

    def _code_for(self, configuration: Configuration, unit: tree.Unit) -> MovedCode | None:
        """Where the carriers are not read, reuse any code that compiles, which saves an #if."""
        if configuration in self._codes:
            return self._codes[configuration]
        own = self._own_variables(unit)

        def is_available(variable: Variable) -> bool:
            if variable.name in unit.macro_names or variable.name in unit.open_text.names:
                return False
            if variable.name in own:
                return own[variable.name].type == variable.type
            is_declarable = variable.storage is Storage.UNIFORM and variable.span is not None
            return is_declarable and self._sharing.is_free(variable.name, configuration)

        nearest = sorted(self._codes, key=lambda c: len({*c.macros} ^ {*configuration.macros}))
        codes = (self._codes[setting] for setting in nearest)
        return next(
            (c for c in codes if all(is_available(m.variable) for m in c.read.values())), None
        )

    def _own_variables(self, unit: tree.Unit) -> dict[str, Variable]:
        return {each.name: each for each in unit.variables if each.name not in self._redeclared}

    def _statements(
        self,
        code: MovedCode | None,
        unit: tree.Unit,
        copies: Mapping[str, str],
        high_float: str,
        high_integer: str,
    ) -> list[str]:
        if code is None:
            return []
        printer, values = code.printer(copies, self._names.copy())
        copied = [(t.name, copies[n], n) for n, t, _ in code.read.values() if n in copies]
        locals_ = [*copied, *printer.locals]
        texts = [*values, *(text for type_, _, value in locals_ for text in (type_, value))]
        require_uncaptured(texts, unit, self._program.source)

        def precision(type_: str) -> str:
            return "" if type_ == "bool" else high_float if type_[0] in "fv" else high_integer

        return [joined(precision(t), t, name, "=", f"{value};") for t, name, value in locals_] + [
            f"{each.name} = {value};" for each, value in zip(self._varyings, values, strict=True)
        ]

    def _uniforms(
        self, codes: Mapping[Configuration, MovedCode | None], units: Units, offset: int
    ) -> list[Row]:
        """A uniform must have the same type in both stages, and in GLSL ES the same precision."""
        missing: dict[str, dict[Configuration, Variable]] = {}
        for configuration, code in codes.items():
            own = self._own_variables(units[configuration])
            for _, _, variable in code.read.values() if code else ():
                if variable.span and variable.name not in own:
                    missing.setdefault(variable.name, {})[configuration] = variable
        rows: list[Row] = []
        for name, variables in missing.items():
            wanted = {c: self._precision_of(v, units[c]) for c, v in variables.items()}
            precision = precision_row(wanted, units, offset)
            rows.append({c: _declare_uniform(name, v, precision[c]) for c, v in variables.items()})
        return rows

    def _precision_of(self, uniform: Variable, unit: tree.Unit) -> tuple[Precision, Precision]:
        """The precision that it needs, and the default that it would get."""
        if not uniform.precision:  # the fragment shader leaves it to the host, if it is ES at all
            return Precision.HIGH, Precision.HIGH
        is_float = uniform.type.without_array.base is Base.FLOAT
        return uniform.precision, self._default(unit, True) if is_float else Precision.NONE

    def _indent(self, units: Units) -> str:
        source, main = self._program.source, next(iter(units.values())).main
        last = main.body.statements[-1].span.start if main.body.statements else main.span.start
        prefix = source.text[source.line_at(last).start : last]
        return prefix if prefix.isspace() else _INDENT


def _declare_uniform(name: str, variable: Variable, precision: str) -> str:
    type_ = variable.type.without_array
    length = f"[{variable.type.length}]" if variable.type.element else ""
    qualifier = "" if type_.base is Base.BOOL else precision
    return joined("uniform", qualifier, type_.name, f"{name}{length};")


def _needs_wrapper_main(unit: tree.Unit, needed: set[str]) -> bool:
    main, text = unit.main, unit.open_text
    declarations = (s for s in main.body.statements if isinstance(s, tree.Declaration))
    declared = {d.variable.name for each in declarations for d in each.declarators} | text.locals
    return (
        not declared.isdisjoint({*needed, *CALLS})
        or any("return" in inactive.keywords for inactive in Effects([text]).inactive_in(main))
        or any(isinstance(n, tree.Jump) and n.keyword == "return" for n in tree.descendants(main))
    )


def _stem(name: str) -> str:
    return "_".join(re.findall(r"[A-Za-z0-9]+", name.removeprefix("gl_")))
