"""Checks declarations of variables, structs, interface blocks and functions' signatures."""

from dataclasses import replace
from typing import NamedTuple

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.parsing.builtin_signatures import Signature
from codemotion.languages.glsl.parsing.builtin_variables import builtin_type
from codemotion.languages.glsl.parsing.check_context import CheckContext
from codemotion.languages.glsl.parsing.check_expressions import ExpressionChecker
from codemotion.languages.glsl.parsing.parser import parts, rule_of
from codemotion.languages.glsl.side_effects import is_written_back
from codemotion.languages.glsl.tree import MentionKind, Storage, Variable
from codemotion.languages.glsl.types import VOID, Base, GlslType, Precision
from codemotion.source import Stage
from codemotion.source.limits import MAX_STRUCT_DEPTH, MAX_TYPE_SIZE
from codemotion.source.syntax import Node
from codemotion.source.wording import quoted

_PRECISIONS = {each.keyword: each for each in Precision if each}
_STORAGES = {
    "uniform": Storage.UNIFORM,
    "attribute": Storage.INPUT,
    "in": Storage.INPUT,
    "out": Storage.OUTPUT,
    "inout": Storage.OUTPUT,  # framebuffer fetch
}
_UNRECORDED = {*_PRECISIONS, "uniform", "attribute", "varying"}


class Qualifiers(NamedTuple):
    words: frozenset[str] = frozenset()
    location: int | None = None
    layout: tuple[str, ...] = ()  # the other settings


class DeclarationChecker:
    def __init__(self, context: CheckContext, expressions: ExpressionChecker) -> None:
        self._context = context
        self._expressions = expressions
        self._struct_depths: dict[str, int] = {}
        self._member_qualifiers: dict[GlslType, tuple[str, ...]] = {}  # of structs, spelled
        self._default_layouts: dict[Storage, tuple[str, ...]] = {}

    def check(self, node: Node) -> tree.Declaration:
        declarators: list[tree.Declarator] = []
        rule = rule_of(node)
        if rule == "variables":
            declarators = self._variables(node)
        elif rule == "interface":
            declarators = self._interface(node)
        elif rule == "precision":
            _, word, name, _ = node.children
            if word not in _PRECISIONS:
                raise self._context.error("expected 'lowp', 'mediump' or 'highp'", word)
            self._context.precisions[self._expressions.named_type(name).name] = _PRECISIONS[word]
        elif rule == "defaults":
            self._set_default_layout(self._split(node)[0])
        elif rule == "prototype":
            self.function(node).has_prototype = True
            if self._context.function:
                self._context.mention(MentionKind.LOCAL_PROTOTYPE, node.children[-3])
        defines_type = rule == "interface" or bool(parts(node, "struct"))
        declaration = tree.Declaration(tuple(declarators), defines_type)
        return self._context.record(declaration, self._context.range_of(node))

    def binding(self, node: Node) -> Variable:
        """The variable that a loop's condition declares."""
        qualifiers, (kind, name, *_) = self._split(node)
        variable = self._variable(name, self._type(kind), qualifiers, Storage.LOCAL)
        self._context.declare(name, variable)
        return variable

    def function(self, node: Node) -> tree.Function:
        """The overload that a prototype or a definition names. It takes a definition's names."""
        context = self._context
        qualifiers, (kind, name, listed, _) = self._split(node)
        returns = self._type(kind)
        precision = self._precision(returns, qualifiers, kind)
        parameters = [self._parameter(each) for each in parts(listed, "parameter")]
        if [each.type for each in parameters] == [VOID]:
            parameters = []
        kinds = tuple(each.type for each in parameters)
        if any(each.size == 0 for each in kinds) or (returns.element and not returns.length):
            raise context.error("a parameter is void, or an array has no size", name)
        outputs = tuple(at for at, each in enumerate(parameters) if is_written_back(each))
        signature = Signature(returns, kinds, outputs)
        body = tree.Block(())
        fresh = tree.Function(str(name), returns, tuple(parameters), body)
        overloads = context.overloads.setdefault(str(name), {})
        earlier, function = overloads.setdefault(kinds, (signature, fresh))
        if earlier != signature:
            raise context.error(f"{quoted(name)} differs from its earlier declaration", name)
        if rule_of(node) == "function":
            function.parameters, function.precision = fresh.parameters, precision
        return function

    def _parameter(self, node: Node) -> Variable:
        qualifiers, (specifier, *rest) = self._split(node)
        kind = self._with_dimensions(self._type(specifier), node)
        if rest:
            return self._variable(rest[0], kind, qualifiers, Storage.PARAMETER)
        return replace(self._variable(specifier, kind, qualifiers, Storage.PARAMETER), name="")

    def _split(self, node: Node) -> tuple[Qualifiers, list[Node]]:
        """The qualifiers that a node starts with, and its other children."""
        if rule_of(first := node.children[0]) != "qualifiers":
            return Qualifiers(), node.children
        location, others = None, set()
        for layout in parts(first, "layout"):
            for setting in parts(layout, "setting"):
                name, *rest = setting.children
                value = self._expressions.integer(rest[1]) if rest else None
                if name == "location":
                    location = value
                else:
                    others.add(str(name) if value is None else f"{name}={value}")
        words = frozenset(map(str, parts(first, "QUALIFIER")))
        return Qualifiers(words, location, tuple(sorted(others))), node.children[1:]

    def _set_default_layout(self, qualifiers: Qualifiers) -> None:
        """`layout(...) uniform;` applies to later blocks, `layout(...) in;` to every input."""
        for storage in (_STORAGES[word] for word in qualifiers.words & _STORAGES.keys()):
            earlier = self._default_layouts.get(storage, ())
            self._default_layouts[storage] = earlier + qualifiers.layout
            for variable in self._context.globals:
                if variable.storage is storage is not Storage.UNIFORM:
                    variable.layout += qualifiers.layout

    def _type(self, node: Node) -> GlslType:
        if rule_of(node) != "struct":
            return self._expressions.named_type(node)
        names = parts(node, "NAME")
        self._context.descend(4, node)
        kind = self._struct(str(names[0]) if names else "struct", self._members(node), node)
        self._context.depth -= 4
        if names:
            self._context.declare(names[0], kind)
        return kind

    def _members(self, node: Node) -> list[tuple[Node, GlslType, Qualifiers]]:
        members = []
        for line in parts(node, "variables"):
            qualifiers, (specifier, *_) = self._split(line)
            base = self._type(specifier)
            for declarator in parts(line, "declarator"):
                kind = self._with_dimensions(base, declarator)
                is_builtin = declarator.children[0].startswith("gl_")
                if parts(declarator, "EQUAL") or not (kind.size or is_builtin):
                    raise self._context.error("a member needs a size and no value", declarator)
                self._precision(kind, qualifiers, declarator)
                members.append((declarator, kind, qualifiers))
        if not members:
            raise self._context.error("expected at least one member", node)
        self._mention_members(members, node)
        return members

    def _mention_members(
        self, members: list[tuple[Node, GlslType, Qualifiers]], node: Node
    ) -> None:
        mention, seen = self._context.mention, set()
        for name in parts(node, "NAME"):
            mention(MentionKind.TYPE_NAME, name)
        for declarator, _, qualifiers in members:
            name = declarator.children[0]
            mention(MentionKind.REPEATED_MEMBER if str(name) in seen else MentionKind.MEMBER, name)
            seen.add(str(name))
            if rule_of(node) == "struct" and qualifiers.words - _PRECISIONS.keys():
                mention(MentionKind.QUALIFIED_MEMBER, name)
        for line in parts(node, "variables"):
            for inner in parts(line, "struct"):
                mention(MentionKind.NESTED_STRUCT, inner.children[0])

    def _struct(
        self, name: str, members: list[tuple[Node, GlslType, Qualifiers]], node: Node
    ) -> GlslType:
        fields = tuple((str(declarator.children[0]), kind) for declarator, kind, _ in members)
        depths = self._struct_depths
        depth = 1 + max(depths.get(kind.without_array.name, 0) for _, kind in fields)
        depths[name] = max(depth, depths.get(name, 0))
        precisions = tuple(self._precision(kind, own, at) for at, kind, own in members)
        struct = GlslType(name, Base.STRUCT, fields=fields, precisions=precisions)
        if depth > MAX_STRUCT_DEPTH or struct.size > MAX_TYPE_SIZE:
            limits = f"{MAX_STRUCT_DEPTH} levels or {MAX_TYPE_SIZE:,} scalars"
            raise self._context.error(f"this struct is over the limit of {limits}", node)
        self._member_qualifiers[struct] = tuple(
            f"{label}: {word}"
            for (label, kind), (declarator, _, own) in zip(fields, members, strict=True)
            for word in self._spelled(kind, own, declarator)
        )
        return struct

    def _spelled(self, kind: GlslType, qualifiers: Qualifiers, node: Node) -> list[str]:
        """All that qualifies a member, which has no `Variable` to hold it."""
        precision = self._precision(kind, qualifiers, node)
        words = [precision.keyword] * bool(precision)
        words += [f"location={qualifiers.location}"] * (qualifiers.location is not None)
        words += (*sorted(qualifiers.words - _UNRECORDED), *qualifiers.layout)
        return [*words, *self._member_qualifiers.get(kind.without_array, ())]

    def _with_dimensions(self, kind: GlslType, node: Node) -> GlslType:
        for dimension in parts(node, "dimension"):
            kind = self._expressions.array_of(kind, dimension.children[1:-1], dimension)
        return kind

    def _variables(self, node: Node) -> list[tree.Declarator]:
        context = self._context
        qualifiers, (specifier, *_) = self._split(node)
        declarators = parts(node, "declarator")
        if qualifiers.words == {"invariant"} and rule_of(specifier) == "NAME":
            names = [specifier, *(each.children[0] for each in declarators)]
            variables = [v for name in names if isinstance(v := context.look_up(name), Variable)]
            if len(variables) == len(names):
                for variable in variables:
                    variable.qualifiers |= qualifiers.words
                return []
        kind, storage = self._type(specifier), self._storage(qualifiers, node)
        return [self._declarator(each, kind, qualifiers, storage) for each in declarators]

    def _interface(self, node: Node) -> list[tree.Declarator]:
        qualifiers, (name, *_) = self._split(node)
        if not self._context.dialect.extensions:
            self._context.require("interface blocks", (140, 300), name)
        storage, members = self._storage(qualifiers, node), self._members(node)
        if storage is Storage.UNIFORM:
            layout = self._default_layouts.get(storage, ()) + qualifiers.layout
            qualifiers = qualifiers._replace(layout=layout)
        found = []
        if instances := parts(node, "declarator"):
            # The tree has no place for a member's interpolation, so the whole block takes it on.
            words = qualifiers.words.union(*(own.words - set(_PRECISIONS) for *_, own in members))
            kind = self._struct(str(name), members, node)
            merged = qualifiers._replace(words=words)
            found.append(self._declarator(instances[0], kind, merged, storage))
        else:
            whole = f"{name} {{ {' '.join(f'{kind.name};' for _, kind, _ in members)} }}"
            if qualifiers.location is not None:
                whole += f" at location {qualifiers.location}"
            for number, (declarator, kind, own) in enumerate(members):
                layout = (*qualifiers.layout, *own.layout, f"member {number} of {whole}")
                merged = Qualifiers(own.words | qualifiers.words, own.location, layout)
                base = kind.element if kind.element and parts(declarator, "dimension") else kind
                found.append(self._declarator(declarator, base, merged, storage))
        for each in found:
            each.variable.block = str(name)
        return found

    def _storage(self, qualifiers: Qualifiers, node: Node) -> Storage:
        context, words = self._context, qualifiers.words
        dialect = context.dialect
        given = sorted(words & {*_STORAGES, "varying"})
        if not given:
            return Storage.LOCAL if context.function else Storage.GLOBAL
        if context.function:
            raise context.error(f"a local variable cannot be '{given[0]}'", node)
        if words & {"attribute", "varying"} and dialect.es and dialect.version >= 300:
            raise context.error(f"{dialect} has no '{given[0]}'", node)
        if "attribute" in words and dialect.stage is Stage.FRAGMENT:
            raise context.error("a fragment shader has no attributes", node)
        if words & {"in", "out"} and not dialect.enables("location", "conventions"):
            context.require(f"global '{given[0]}'", (130, 300), node)
        if given == ["varying"]:
            return Storage.OUTPUT if dialect.stage is Stage.VERTEX else Storage.INPUT
        return _STORAGES[given[0]]

    def _declarator(
        self, node: Node, kind: GlslType, qualifiers: Qualifiers, storage: Storage
    ) -> tree.Declarator:
        context, name = self._context, node.children[0]
        kind, initializer = self._with_dimensions(kind, node), None
        if kind == VOID:
            raise context.error("a variable cannot be void", name)
        if kind.sampler_count and storage in (Storage.INPUT, Storage.OUTPUT):
            raise context.error("an input or output cannot hold a sampler; use 'uniform'", name)
        if parts(node, "EQUAL"):
            initializer = self._expressions.check(node.children[-1])
            if kind.element and not kind.length and initializer.type.element == kind.element:
                kind = initializer.type
            initializer = context.convert(initializer, kind, node.children[-1])
        elif "const" in qualifiers.words:
            raise context.error("a constant needs a value", name)
        variable = self._redeclared(name, kind, qualifiers)
        if variable is None:
            if builtin_type(name, context.dialect) and "sampler" not in name:
                raise context.error(f"expected a name, found the type {quoted(name)}", name)
            variable = self._variable(name, kind, qualifiers, storage)
            context.declare(name, variable)
            context.globals += [] if context.function else [variable]
            if kind.element and not kind.length:
                context.unsized[variable] = 1
                context.mention(MentionKind.UNSIZED_ARRAY, name)
        if initializer and "const" in qualifiers.words:
            context.constants.pending.append((variable, initializer))
        return context.record(tree.Declarator(variable, initializer), context.range_of(node))

    def _redeclared(self, name: Node, kind: GlslType, qualifiers: Qualifiers) -> Variable | None:
        """A built-in variable may be given qualifiers, and an array with no size may get one."""
        context = self._context
        known = context.look_up(name) if name.startswith("gl_") else context.names.maps[0].get(name)
        if not isinstance(known, Variable):
            return None
        if known.span is None:
            known.qualifiers |= qualifiers.words - _UNRECORDED
            known.layout += qualifiers.layout
            return known
        if known in context.unsized and kind.element == known.type.element:
            if kind.length:
                known.type = kind
                del context.unsized[known]
            return known
        return None

    def _variable(
        self, name: Node, kind: GlslType, qualifiers: Qualifiers, storage: Storage
    ) -> Variable:
        precision = self._precision(kind, qualifiers, name)
        span = self._context.places.span(self._context.range_of(name))
        words = qualifiers.words - _UNRECORDED
        label = str(name) if isinstance(name, str) else ""
        layout = qualifiers.layout + self._member_qualifiers.get(kind.without_array, ())
        if storage is not Storage.UNIFORM:
            layout += self._default_layouts.get(storage, ())
        location = qualifiers.location
        return Variable(label, kind, storage, precision, words, location, span=span, layout=layout)

    def _precision(self, kind: GlslType, qualifiers: Qualifiers, node: Node) -> Precision:
        context, kind = self._context, kind.without_array
        if not context.dialect.es or kind.base in (Base.VOID, Base.BOOL, Base.STRUCT):
            return Precision.NONE
        if given := [level for word, level in _PRECISIONS.items() if word in qualifiers.words]:
            return given[0]
        if kind.base is Base.SAMPLER:
            return context.precisions.get(kind.name, Precision.LOW)
        if default := context.precisions.get("float" if kind.base is Base.FLOAT else "int"):
            return default
        message = f"in {context.dialect} this needs a precision, as in 'precision mediump float;'"
        raise context.error(message, node)
