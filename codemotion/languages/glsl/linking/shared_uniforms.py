"""Decides which of a fragment shader's uniforms its vertex shaders can declare as well.

Linked stages share a uniform by its name, and must agree on its type and, in GLSL ES, on its
precision. That has to hold under every value of the open macros, and for every other fragment
shader that is linked with the same vertex shader.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.linking.aggregate_uniforms import declarations_to_copy, is_aggregate
from codemotion.languages.glsl.linking.compatible_configurations import host_could_compile
from codemotion.languages.glsl.linking.fallbacks import keeps_fallback
from codemotion.languages.glsl.lowering.trace_builds import settings
from codemotion.languages.glsl.parsing.builtin_variables import is_desktop_only
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.reading.language_detection import declared_version
from codemotion.languages.glsl.rewriting.expression_printer import CALLS
from codemotion.languages.glsl.tree import Configuration, Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import (
    all_nodes,
    io_vectors,
    is_alike_in,
    named_variables,
)
from codemotion.languages.glsl.types import Base
from codemotion.targets import Target

_SIGNS_OF_ES = frozenset({"GL_ES", "precision", "lowp", "mediump", "highp"})
_FIRST_WITH_BLOCKS = 140


class UniformSharing:
    """For one vertex shader."""

    def __init__(
        self,
        vertex: GlslShader,
        fragment: GlslShader,
        bystanders: Sequence[GlslShader],
        target: Target,
    ) -> None:
        self._vertex, self._fragment, self._bystanders = vertex, fragment, bystanders
        has_signs_of_es = not _SIGNS_OF_ES.isdisjoint(vertex.words | fragment.words)
        self._is_for_es = bool(target.es_version) or has_signs_of_es
        self._is_for_review = bool(target.edit_price)
        self._needs_desktop = not self._is_for_es and any(map(_needs_desktop, (vertex, fragment)))
        # Uniforms that it declares otherwise but never uses, so that it can declare them anew.
        self.redeclared: set[str] = set()

    def can_declare(self, name: str) -> bool:
        if self._is_macro_in_unpaired_configuration(name) or not self._keeps_fallback(name):
            return False
        found = [
            (uniform, setting, vertex, unit)
            for setting, vertex, unit in settings(self._vertex, self._fragment)
            for uniform in unit.variables
            if vertex and uniform.name == name and uniform.storage is Storage.UNIFORM
        ]
        shapes = {(setting, uniform.type, uniform.precision) for uniform, setting, *_ in found}
        if len(shapes) > len({setting for setting, *_ in shapes}):
            return False
        if all(self._can_share(*each, is_replaced=False) for each in found):
            return True
        can_replace = (self._can_share(*each, is_replaced=True) for each in found)
        if self._is_unused(name) and all(can_replace):
            self.redeclared.add(name)
            return True
        return False

    def describe_clash(self, name: str) -> str:
        """Why `can_declare` is false, with the fragment shader's declaration and the other one."""

        def found(program: GlslShader) -> list[tuple[Variable, bool]]:
            units = program.units.items()
            return [(v, c.es) for c, u in units for v in u.variables if v.name == name and v.span]

        def quoted(variable: Variable, program: GlslShader) -> str:
            assert variable.span
            file, line, _ = program.source.locate(variable.span.start)
            storage = "uniform" * (variable.storage is Storage.UNIFORM)
            words = filter(None, (storage, variable.precision.keyword, variable.type.name, name))
            return f"'{' '.join(words)}' at {file}:{line}"

        ours = found(self._fragment)
        for other in (self._vertex, *self._bystanders):
            for (own, is_es), (theirs, is_theirs_es) in product(ours, found(other)):
                if is_es == is_theirs_es and not _is_alike(own, theirs):
                    return f"{quoted(own, self._fragment)} differs from {quoted(theirs, other)}"
        if not ours:
            return f"the vertex shader has the name '{name}' for something else"
        vertices = self._vertex.units.values()
        if not self._keeps_fallback(name):
            why = "has a fallback #define that would not be the same in the vertex shader"
        elif any(name in captured_names(u) | _taken_names(u) for u in vertices) and not found(
            self._vertex
        ):
            why = f"has a name that {self._vertex.source.name} uses for something else"
        elif ours[0][0].type.without_array.base is Base.STRUCT or ours[0][0].block:
            why = "is a struct or in a block, which the vertex shader would have to declare alike"
        elif ours[0][0].location is not None:
            why = "has a location of its own"
        else:
            why = "may be declared otherwise, or get another precision, under the host's macros"
        return f"{quoted(ours[0][0], self._fragment)} {why}"

    def is_free(self, name: str, configuration: Configuration) -> bool:
        """Whether no other fragment shader that compiles in this dialect declares the name."""
        return not any(
            name in unit.open_text.names or name in unit.global_words or name in io_vectors(unit)
            for other in self._bystanders
            for each, unit in other.units.items()
            if each.es == configuration.es
        )

    def _keeps_fallback(self, name: str) -> bool:
        """The host never needs it, but an edit that is sent upstream must not break it."""
        return not self._is_for_review or keeps_fallback(name, self._vertex, self._fragment)

    def _is_macro_in_unpaired_configuration(self, name: str) -> bool:
        """Where the fragment shader needs the host's text, the host may give it another value."""
        return any(
            name in unit.macro_names and host_could_compile(self._fragment, configuration)
            for configuration, unit in self._vertex.units.items()
        )

    def _can_share(
        self, uniform: Variable, setting: Configuration, vertex: Unit, unit: Unit, is_replaced: bool
    ) -> bool:
        name = uniform.name
        if name in vertex.macro_names or name in vertex.open_text.names:
            return False
        if uniform.span is None:
            return True  # built in
        own = next((each for each in vertex.variables if each.name == name), None)
        if own and not is_replaced:
            is_in_scope = own.span is None or own.span.start < vertex.main.span.start
            return is_in_scope and _is_alike(own, uniform)
        if uniform.location is not None:
            return False
        if is_aggregate(uniform) and (own or not self._can_copy(uniform, setting, vertex, unit)):
            return False
        # The fragment shader may call a built-in function before the uniform hides it.
        is_called = name in CALLS or name in _built_in_calls(unit)
        if is_called or (not own and name in _taken_names(vertex)):
            return False
        if not self._is_host_independent(uniform, self._fragment, unit):
            return False
        return all(
            self._agrees(uniform, other, other_unit)
            for other in self._bystanders
            for configuration, other_unit in other.units.items()
            if configuration.es == setting.es
        )

    def _can_copy(
        self, uniform: Variable, setting: Configuration, vertex: Unit, unit: Unit
    ) -> bool:
        stages = (unit, self._fragment.source), (vertex, self._vertex.source)
        copied = declarations_to_copy(uniform, *stages)
        if not copied or (uniform.block and setting.version < _FIRST_WITH_BLOCKS):
            return False
        taken = {*CALLS, *_taken_names(vertex), *captured_names(vertex)}
        taken |= {each.block for each in vertex.variables}
        # Another partner that has one of the names might not agree on the members.
        taken = taken.union(*(other.words for other in self._bystanders))
        return copied.names.isdisjoint(taken)

    def _agrees(self, uniform: Variable, other: GlslShader, unit: Unit) -> bool:
        text = unit.open_text
        if not other.is_exhaustive or text.unsupported or uniform.name in text.names:
            return False
        return all(
            _is_alike(variable, uniform) and self._is_host_independent(variable, other, unit)
            for variable in unit.variables
            if uniform.name in (variable.name, variable.block)
        )

    def _is_host_independent(self, uniform: Variable, program: GlslShader, unit: Unit) -> bool:
        """Whether its type and its precision are the same whatever the host puts in front."""
        if uniform.name in unit.open_text.names:
            return False
        if uniform.name in unit.qualified or uniform.type.without_array.base is Base.BOOL:
            return True
        if uniform.type.without_array.base in (Base.INT, Base.UINT):
            # The stages' defaults for integers differ, and a host may or may not set its own.
            is_unstated = declared_version(program.source) is None and not self._needs_desktop
            may_be_es = is_unstated or bool(uniform.precision)
            if may_be_es and not program.is_sectioned and "int" not in unit.qualified:
                return False
        if unit.open_text.has_precision:
            return False
        # Without a default precision, it compiles as ES only if the host adds an unknown one.
        has_default = "precision" in program.words or any(each.es for each in program.units)
        has_version = program.is_sectioned or declared_version(program.source)
        return bool(has_default or has_version or not self._is_for_es)

    def _is_unused(self, name: str) -> bool:
        """Whether the vertex shader only declares it, in text that can simply be deleted."""
        units = list(dict.fromkeys(self._vertex.units.values()))
        named = {each.name for unit in units for each in named_variables(unit, Storage.UNIFORM)}
        if name in named or any(name in unit.open_text.words for unit in units):
            return False
        found = [pair for unit in units for pair in declarations_of({name}, unit)]
        in_same_file = self._fragment.units if self._vertex.source == self._fragment.source else {}
        fragment_text = [span for unit in in_same_file.values() for span in unit.compiled]
        return bool(found) and all(
            declarator.variable.storage is Storage.UNIFORM
            and not (declaration.defines_type or declarator.initializer)
            and not any(start <= declaration.span.start < end for start, end in fragment_text)
            and all(
                n.place and not n.place.expansions and is_alike_in(n.place, units)
                for n in (declaration, declarator)
            )
            for declaration, declarator in found
        )


def declarations_of(
    names: set[str], unit: Unit
) -> Iterator[tuple[tree.Declaration, tree.Declarator]]:
    for declaration in unit.declarations:
        for declarator in declaration.declarators:
            if declarator.variable.name in names:
                yield declaration, declarator


def captured_names(vertex: Unit) -> set[str]:
    """Built-in functions and types whose names would mean something else in moved code."""
    own = [each.name for each in vertex.functions] + [each.name for each in vertex.variables]
    return {*own, *vertex.macro_names, *vertex.open_text.names}


def _needs_desktop(program: GlslShader) -> bool:
    """Whether it names a built-in variable that ES lacks, whatever the macros are."""
    return all(
        any(
            is_desktop_only(variable.name, program.stage)
            and variable.name not in unit.open_text.words
            for storage in (Storage.INPUT, Storage.OUTPUT, Storage.UNIFORM)
            for variable in named_variables(unit, storage)
        )
        for unit in program.units.values()
    )


def _taken_names(vertex: Unit) -> set[str]:
    """The functions, types and blocks that a new global would hide, or clash with."""
    return {*_built_in_calls(vertex), *vertex.global_words, *vertex.open_text.words}


@lru_cache(maxsize=64)
def _built_in_calls(unit: Unit) -> set[str]:
    return {node.name for node in all_nodes(unit) if isinstance(node, tree.Builtin)}


def _is_alike(a: Variable, b: Variable) -> bool:
    return (a.storage, a.type, a.precision, a.block) == (b.storage, b.type, b.precision, b.block)
