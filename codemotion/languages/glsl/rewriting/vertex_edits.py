"""Adds to a vertex shader the code that writes the carriers, and declares what that code reads.

A vertex shader can read its own outputs, so the code runs last and starts from their final values.
It goes at the end of `main`. If `main` can return early, or has a local that hides a name that the
code needs, it is renamed and a new `main` calls it first. Nothing else changes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.linking.aggregate_uniforms import declarations_to_copy, is_aggregate
from codemotion.languages.glsl.linking.compatible_configurations import host_could_compile
from codemotion.languages.glsl.linking.shared_uniforms import declarations_of
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.parsing.builtin_signatures import is_builtin
from codemotion.languages.glsl.reading.language_detection import declared_version
from codemotion.languages.glsl.rewriting.carrier_layout import NewVarying
from codemotion.languages.glsl.rewriting.dead_code import delete_declarators
from codemotion.languages.glsl.rewriting.declaration_placement import DeclarationPlacer
from codemotion.languages.glsl.rewriting.host_guards import GuardedLines
from codemotion.languages.glsl.rewriting.ifdef_generation import Units, conditional, joined
from codemotion.languages.glsl.rewriting.line_insertion import (
    MovedLine,
    glsl_layout,
    indented,
    lines_before,
)
from codemotion.languages.glsl.rewriting.moved_code import MovedCode
from codemotion.languages.glsl.rewriting.new_variables import (
    FreshNames,
    HostUniforms,
    Row,
    declare_varyings,
    precision_row,
)
from codemotion.languages.glsl.rewriting.vertex_scope import words_in
from codemotion.languages.glsl.side_effects import Effects
from codemotion.languages.glsl.tree import Configuration, Storage, Variable
from codemotion.languages.glsl.types import Base, Precision
from codemotion.source import Edit, Span
from codemotion.source.removal import Comments

_HEADING = "// Computed here once per vertex, instead of once per pixel."
_INDENT = "    "

Codes = Mapping[Configuration, MovedCode | None]


class VertexEditor:
    def __init__(
        self, pair: LoweredPair, index: int, varyings: Sequence[NewVarying], names: FreshNames
    ) -> None:
        self._pair = pair
        self._program = program = pair.partners[index]
        self._sharing = pair.sharing[index]
        self._varyings = varyings
        self._names = names
        # Whether the fragment shader may have computed in high precision.
        self._needs_high = any(
            precision is Precision.HIGH or unit.open_text.has_precision
            for unit, precision in pair.precisions.items()
        )
        builds = [(n, build) for n, build in enumerate(pair.builds) if build.vertex == index]
        self.numbers = {build.setting: number for number, build in reversed(builds)}
        units = {build.setting: build.vertex_unit for _, build in builds}
        # A configuration that this fragment shader lacks must go on compiling for other partners.
        for configuration, unit in program.units.items():
            if not any(configuration.agrees_with(setting) for setting in units):
                units[configuration] = unit
        self._units: Units = {c: unit for c, unit in units.items() if unit}
        self._mains: dict[tuple[Span, Span], dict[Configuration, tree.Unit]] = {}
        for configuration, unit in self._units.items():
            whole, name = map(tree.ordinary_span, (unit.main.place, unit.main.name_place))
            if not (whole and name):
                why = "the vertex shader's main is not ordinary text"
                raise UnsupportedError(why, unit.main.span, program.source)
            self._mains.setdefault((whole, name), {})[configuration] = unit
        self._codes: dict[Configuration, MovedCode] = {}
        self._redeclared: set[str] = set()
        self._comments: Mapping[int, Comments] = {}

    @property
    def has_default_precision(self) -> bool:
        """Whether new locals need no qualifier."""
        return not any(
            word
            for (main, _), units in self._mains.items()
            for words in self._qualifiers(main, units).values()
            for word in words.values()
        )

    def _qualifiers(self, main: Span, units: Units) -> dict[Base | None, Row]:
        integers = self._highp(main, units, self._integer_default)
        floats = self._highp(main, units, self._float_default)
        return {Base.FLOAT: floats, Base.INT: integers, Base.UINT: integers}

    def edits(
        self, codes: Mapping[int, MovedCode], hosted: HostUniforms, comments: Mapping[int, Comments]
    ) -> list[Edit]:
        """`comments` have left the fragment shader, each with the code at its offset."""
        self._codes = {setting: codes[number] for setting, number in self.numbers.items()}
        self._comments = comments
        self._redeclared = self._sharing.redeclared & {
            n for c in self._codes.values() for n in c.read
        }
        declared = [p for u in self._units.values() for p in declarations_of(self._redeclared, u)]
        edits = delete_declarators(self._program.source, declared)
        for (whole, name), units in self._mains.items():
            edits += self._edit(whole, name, units, hosted)
        return edits

    def _highp(self, main: Span, units: Units, default: Callable[[tree.Unit], Precision]) -> Row:
        wanted = {c: (Precision.HIGH, default(unit)) for c, unit in units.items()}
        return precision_row(
            wanted, units, glsl_layout(self._program.source).above_heading(main.start)
        )

    def _edit(self, main: Span, name: Span, units: Units, hosted: HostUniforms) -> list[Edit]:
        source = self._program.source
        offset = glsl_layout(source).above_heading(main.start)
        codes = {c: self._code_for(c, unit) for c, unit in units.items()}
        qualifiers = self._qualifiers(main, units)
        rows = declare_varyings(self._varyings, source, qualifiers[Base.FLOAT], units, offset)
        rows += hosted.declarations(self._highp(main, units, lambda u: self._default(u, True)))
        guarded = GuardedLines(self._pair.fragment, self._program, self._commented)
        rows += self._uniforms_and_macros(codes, units, offset, guarded)
        copies = {c: self._commented(code.copies if code else ()) for c, code in codes.items()}
        edits = DeclarationPlacer(source, units, offset).edits(
            rows, guarded.groups, conditional(copies, units)
        )
        present = [code for code in codes.values() if code]
        strays = self._stray_comments(
            present, [*(t for row in rows for t in row.values()), *guarded.texts]
        )

        lines = {
            c: self._commented(_qualified(code.lines, c, qualifiers) if code else (), strays)
            for c, code in codes.items()
        }
        body = [_HEADING] * (_HEADING not in source[main]) + conditional(lines, units)
        needed = {name for code in present for name in code.read}
        words = {word for line in body for word in words_in(line)}
        needed |= {*filter(is_builtin, words), *(n for c in present for n in c.macros)}
        if not any(_needs_wrapper_main(unit, needed) for unit in units.values()):
            before = source.text[main.start : main.end - 1]
            has_gap = before[len(before.rstrip()) :].count(source.newline_at(main.end)) > 1
            gap = [""] * (body[0] == _HEADING and not has_gap)
            return [*edits, lines_before(source, main.end - 1, gap + body, self._indent(units))]
        renamed, newline = self._names.fresh("main_"), source.newline_at(main.end)
        inside = indented([f"{renamed}();", "", *body], _INDENT)
        wrapper = newline.join(["", "", "void main()", "{", *inside, "}"])
        return [*edits, Edit(name, renamed), Edit(Span(main.end, main.end), wrapper)]

    def _stray_comments(
        self, codes: Sequence[MovedCode], declared: Sequence[str]
    ) -> dict[int, str]:
        """Those whose code is gone from the fragment shader, and has no line of its own here."""
        lines = [line for code in codes for line in (*code.lines, *code.copies)]
        origins = {line.origin for line in lines}
        texts = {*(line.text for line in lines), *declared}
        strays: dict[int, str] = {}
        for origin, (above, trailing, _) in sorted(self._comments.items()):
            left = [c for c in (*above, trailing.strip()) if not any(c in text for text in texts)]
            if left and origin not in origins:
                at = self._first_use(origin, lines) or origin
                strays[at] = "\n".join([*([strays[at]] if at in strays else []), *left])
        return dict(sorted(strays.items()))

    def _first_use(self, origin: int, lines: Sequence[MovedLine]) -> int | None:
        """The comment of a global that is gone belongs just above the moved code that reads it."""
        fragment = self._pair.fragment
        declarations = (d for unit in fragment.units.values() for d in unit.declarations)
        own = (d for d in declarations if d.span.start == origin)
        names = {each.variable.name for d in own for each in d.declarators}
        uses = (
            line.origin - 1 for line in lines if line.origin > 0 and names & {*words_in(line.text)}
        )
        return min(uses, default=None)

    def _commented(self, lines: Iterable[MovedLine], strays: Mapping[int, str] = {}) -> list[str]:
        texts, waiting, seen = [], dict(strays), set()
        for text, origin, _ in lines:
            texts += [waiting.pop(at) for at in list(waiting) if at < origin or origin < 0]
            above, trailing, shared = (
                self._comments.get(origin, Comments()) if origin not in seen else Comments()
            )
            seen.add(origin)
            texts.append(
                "\n".join([*(each for each in shared + above if each not in text), text + trailing])
            )
        return texts + list(waiting.values()) * bool(texts)

    def _default(self, unit: tree.Unit, must_be_exact: bool) -> Precision:
        """The default precision for floats, if new declarations can rely on it.

        Where the shader sets none, many hosts put their own in front. RetroArch does not.
        """
        is_own = "float" in unit.qualified or self._program.is_sectioned
        is_known = not unit.open_text.has_precision and (is_own or not must_be_exact)
        return unit.main.default_precision if is_known else Precision.NONE

    def _float_default(self, unit: tree.Unit) -> Precision:
        """Medium precision is as good as high, if the fragment shader had no more."""
        default = self._default(unit, self._needs_high)
        return Precision.HIGH if default is Precision.MEDIUM and not self._needs_high else default

    def _integer_default(self, unit: tree.Unit) -> Precision:
        is_changed = "int" in unit.qualified or unit.open_text.has_precision
        return Precision.HIGH if self._program.is_sectioned and not is_changed else Precision.NONE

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
            # The stages' defaults for integers differ in GLSL ES, and a copy states none.
            is_plain = all(t.base in (Base.FLOAT, Base.BOOL) for _, t in variable.type.vectors(""))
            is_declarable &= not is_aggregate(variable) or (is_plain and not variable.block)
            return is_declarable and self._sharing.is_free(variable.name, configuration)

        def distance(other: Configuration) -> tuple[bool, int]:
            return other.es != configuration.es, len({*other.macros} ^ {*configuration.macros})

        nearest = sorted(self._codes, key=distance)
        codes = (self._codes[setting] for setting in nearest)
        code = next((c for c in codes if all(map(is_available, c.read.values()))), None)
        if not code and self._may_be_read_in(configuration):
            why = f"the moved code cannot be written as {configuration.describe()}"
            raise UnsupportedError(why, unit.main.span, self._program.source)
        return code

    def _may_be_read_in(self, configuration: Configuration) -> bool:
        """Whether a host could make the fragment shader compile so, with no partner in the way."""
        names = {name for code in self._codes.values() for name in code.read}
        fragment = self._pair.fragment
        # A host that puts a later `#version` in front gets words such as `precision` with it.
        is_open = not declared_version(fragment.source) and not fragment.is_sectioned
        may_compile = is_open or host_could_compile(fragment, configuration)
        return may_compile and all(self._sharing.is_free(name, configuration) for name in names)

    def _own_variables(self, unit: tree.Unit) -> dict[str, Variable]:
        return {each.name: each for each in unit.variables if each.name not in self._redeclared}

    def _uniforms_and_macros(
        self, codes: Codes, units: Units, offset: int, guarded: GuardedLines
    ) -> list[Row]:
        """A name may be a uniform in some configurations and a macro in others."""
        rows: dict[str, dict[Configuration, str]] = {}
        missing: dict[str, dict[Configuration, Variable]] = {}
        copied: dict[int, dict[Configuration, str]] = {}  # by where each starts
        for configuration, code in codes.items():
            own = self._own_variables(units[configuration])
            for name, variable in code.read.items() if code else ():
                if variable.span and name not in own and is_aggregate(variable):
                    for start, text in self._aggregate(variable, units[configuration]).items():
                        copied.setdefault(start, {})[configuration] = text
                elif variable.span and name not in own:
                    missing.setdefault(name, {})[configuration] = variable
            for name, line in code.macros.items() if code else ():
                rows.setdefault(name, {})[configuration] = self._commented([line])[0]
        for name, variables in missing.items():
            rows.setdefault(name, {}).update(self._uniform(variables, units, offset))
        starts = {n: min(v.span or (0, 0) for v in each.values())[0] for n, each in missing.items()}
        for code in filter(None, codes.values()):
            starts = {name: line.origin for name, line in code.macros.items()} | starts
        ordered = sorted(rows, key=starts.__getitem__)
        plain = [rows[n] for n in ordered if not guarded.takes(n, starts[n], rows[n], units)]
        return [*(copied[start] for start in sorted(copied)), *plain]

    def _aggregate(self, uniform: Variable, vertex: tree.Unit) -> Mapping[int, str]:
        fragment = self._pair.fragment
        unit = next(each for each in fragment.units.values() if uniform in each.variables)
        stages = (unit, fragment.source), (vertex, self._program.source)
        if not (copied := declarations_to_copy(uniform, *stages)):
            raise UnsupportedError(f"the vertex shader cannot declare {uniform.name}")
        return copied.texts

    def _uniform(
        self, variables: Mapping[Configuration, Variable], units: Units, offset: int
    ) -> Row:
        """It must have the same type in both stages, and in GLSL ES the same precision."""
        source = self._pair.fragment.source
        wanted = {c: self._precision_of(v, units[c]) for c, v in variables.items()}
        words = dict(precision_row(wanted, units, offset))
        if len(set(words.values())) > 1:  # each of the author's declarations may have a spelling
            for span in {each.span for each in variables.values()}:
                alike = {c: each for c, each in wanted.items() if variables[c].span == span}
                words |= precision_row(alike, units, offset)
        row = {}
        for c, variable in variables.items():
            assert variable.span
            start = source.line_at(variable.span.start).start
            origin = start + len(glsl_layout(source).indent_at(start))
            row[c] = self._commented([MovedLine(_declare_uniform(variable, words[c]), origin)])[0]
        return row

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
        return _INDENT if prefix.strip() or not main.body.statements else prefix


def _qualified(
    lines: Sequence[MovedLine], configuration: Configuration, qualifiers: Mapping[Base | None, Row]
) -> list[MovedLine]:
    """Where only some configurations have `highp`, one default keeps the rest out of an `#if`."""
    words = {base: row[configuration] for base, row in qualifiers.items()}
    defaults = []
    for base, kind in ((Base.FLOAT, "float"), (Base.INT, "int")):
        if len({*qualifiers[base].values()}) > 1 and any(each.declares is base for each in lines):
            default = f"precision {words[base]} {kind}; // no less than in the fragment shader"
            defaults += [MovedLine(default, 0)] * bool(words[base])
            words[base] = ""
    return defaults + [
        each._replace(text=joined(words.get(each.declares, ""), each.text)) for each in lines
    ]


def _declare_uniform(variable: Variable, precision: str) -> str:
    type_ = variable.type.without_array
    length = f"[{variable.type.length}]" if variable.type.element else ""
    qualifier = "" if type_.base is Base.BOOL else precision
    return joined("uniform", qualifier, type_.name, f"{variable.name}{length};")


def _needs_wrapper_main(unit: tree.Unit, needed: set[str]) -> bool:
    main, text = unit.main, unit.open_text
    declarations = (s for s in main.body.statements if isinstance(s, tree.Declaration))
    declared = {d.variable.name for each in declarations for d in each.declarators} | text.locals
    return (
        not declared.isdisjoint(needed)
        or any("return" in inactive.keywords for inactive in Effects([text]).inactive_in(main))
        or any(isinstance(n, tree.Jump) and n.keyword == "return" for n in tree.descendants(main))
    )
