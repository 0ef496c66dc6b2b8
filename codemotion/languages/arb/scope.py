"""What a program has declared and bound so far, and the rules that depend on it."""

from collections.abc import Collection

from lark import Token

from codemotion.languages.arb.binding_table import binding_tree
from codemotion.languages.arb.bindings import bind, bind_whole, read_index
from codemotion.languages.arb.options import Features
from codemotion.languages.assembly.program import (
    IoRole,
    RegFile,
    Register,
    Semantic,
    Symbol,
    SymbolList,
    literal_register,
)
from codemotion.source import Stage
from codemotion.source.limits import MAX_ARRAY_ELEMENTS
from codemotion.source.syntax import Node, Passage
from codemotion.source.wording import did_you_mean, one_of, quoted

# The generic attribute that each conventional one may share its storage with.
_GENERIC = {
    "vertex.position": 0,
    "vertex.weight": 1,
    "vertex.normal": 2,
    "vertex.color": 3,
    "vertex.color.secondary": 4,
    "vertex.fogcoord": 5,
} | {f"vertex.texcoord[{n}]": 8 + n for n in range(16)}
_ALIASES = {name: f"vertex.attrib[{n}]" for name, n in _GENERIC.items()}
_ALIASES |= {generic: name for name, generic in _ALIASES.items()}


class Scope:
    def __init__(self, features: Features, passage: Passage, reserved: Collection[str]) -> None:
        self._reserved = reserved
        self.short_outputs: set[str] = set()
        self._features = features
        self._stage = features.stage
        self._passage = passage
        self.symbols: dict[str, Symbol] = {}
        self.arrays: dict[str, Register] = {}  # under their aliases too
        self._elements = 0
        self._inputs: set[str] = set()
        self._relative_arrays: set[str] = set()
        self._relative_elements: set[Register] = set()

    def declare(self, statement: Node) -> SymbolList:
        keyword, name, *rest, _ = statement.children
        if statement.data == "sized":
            symbols = self._sized(keyword, name, rest)
        elif statement.data == "variables":
            if keyword == "ADDRESS" and self._stage is not Stage.VERTEX:
                raise self._passage.error("only vertex programs have address registers", keyword)
            file = RegFile.TEMPORARY if keyword == "TEMP" else RegFile.ADDRESS
            symbols = [self._add(each, (Register(file, str(each)),)) for each in (name, *rest)]
        elif statement.data == "binding":
            symbols = [self._add(name, self._item(keyword, rest[0], in_array=False))]
        elif statement.data == "array":
            symbols = [self._add(name, self._array(name, rest))._replace(is_array=True)]
        else:
            original = self.look_up(rest[0])
            symbols = [self._add(name, original.registers, original.name)]
            if original.name in self.arrays:
                self.arrays[name] = self.arrays[original.name]
        return SymbolList(tuple(symbols), self._passage.span(statement))

    def _sized(self, size: Node, keyword: Node, rest: list[Node]) -> list[Symbol]:
        if size not in ("SHORT", "LONG") or self._stage is Stage.VERTEX:
            raise self._passage.error(
                "only SHORT or LONG can stand here, in a fragment program", size
            )
        half = size == "SHORT"
        if keyword == "TEMP":
            return [self._add(n, (Register(RegFile.TEMPORARY, str(n), half=half),)) for n in rest]
        (output,) = self._item(keyword, rest[1], in_array=False)
        if half and output.name == "result.depth":
            raise self._passage.error("only a colour result can be SHORT", size)
        if half:
            self.short_outputs.add(output.name)
        return [self._add(rest[0], (output,))]

    def look_up(self, name: Node) -> Symbol:
        if symbol := self.symbols.get(name):
            return symbol
        if name in self._reserved:
            raise self._passage.expected("a declared name", name)
        if name in tuple(Stage):
            message = f"a {self._stage} program cannot read {quoted(name)} bindings"
        else:
            hint = did_you_mean(name, [*binding_tree(self._stage), *self.symbols])
            message = f"{quoted(name)} is not declared{hint}"
        raise self._passage.error(message, name)

    def bind(self, steps: list[Node]) -> tuple[Register, int]:
        """The binding that an operand's path begins with, and how many steps it takes."""
        if extension := self._nv_binding(steps):
            return extension
        (register,), length = bind(steps, self._stage, self._passage)
        self._check_binding(register, steps[:length])
        return register, length

    def _nv_binding(self, steps: list[Node]) -> tuple[Register, int] | None:
        level, is_vertex = self._features.nv_level, self._stage is Stage.VERTEX
        if steps[:2] == ["fragment", "facing"] and level > 1:
            return Register(RegFile.INPUT, "fragment.facing", semantic=Semantic(IoRole.FACING)), 2
        if steps[:2] == ["result", "clip"] and level and is_vertex:
            if len(steps) < 3 or isinstance(steps[2], str):
                raise self._passage.error("'result.clip' needs an index", steps[0], steps[1])
            semantic = Semantic(IoRole.CLIP_DISTANCE, read_index(steps[2], range(8), self._passage))
            return Register(RegFile.OUTPUT, f"result.clip[{semantic.number}]", semantic=semantic), 3
        return None

    def literal(self, constant: Node) -> Register:
        """A bare number fills all four lanes."""
        if isinstance(constant, Token):
            return literal_register(*[self._passage.float32(constant)] * 4)
        if constant.data == "scalar":
            return literal_register(*[self._signed(constant)] * 4)
        lanes = constant.children[1:-1]
        if len(lanes) > 4:
            raise self._passage.error("a vector has at most 4 numbers", lanes[4], lanes[-1])
        return literal_register(*map(self._signed, lanes))

    def address_relatively(self, array: Register, place: Node) -> None:
        """A driver stores each state vector once, so it can be in only one indexed array."""
        if array.name in self._relative_arrays:
            return
        self._relative_arrays.add(array.name)
        for element in array.elements:
            if element in self._relative_elements:
                message = f"'{element.name}' is bound twice in arrays that use an address register"
                raise self._passage.error(message, place)
            if element.file is not RegFile.LITERAL:
                self._relative_elements.add(element)

    def _add(self, name: Node, registers: tuple[Register, ...], alias_of: str = "") -> Symbol:
        if name in self._reserved:
            message = f"{quoted(name)} is a reserved word in {self._stage} programs"
            raise self._passage.error(message, name)
        if earlier := self.symbols.get(name):
            line = self._passage.source.locate(earlier.span.start).line
            raise self._passage.error(f"{quoted(name)} is already declared, on line {line}", name)
        symbol = Symbol(str(name), self._passage.span(name), registers, alias_of)
        self.symbols[symbol.name] = symbol
        return symbol

    def _array(self, name: Node, rest: list[Node]) -> tuple[Register, ...]:
        size = rest[1] if rest[1].type == "NUMBER" else None
        elements: list[Register] = []
        for item in rest:
            if not isinstance(item, str):
                elements += self._item("PARAM", item, in_array=True)
                if self._elements + len(elements) > MAX_ARRAY_ELEMENTS:
                    limit = f"the limit of {MAX_ARRAY_ELEMENTS:,} elements"
                    raise self._passage.error(f"the program's arrays pass {limit}", item)
        if size is not None and self._passage.integer(size) != len(elements):
            raise self._passage.expected(f"{len(elements)}, the number of elements given", size)
        self._elements += len(elements)
        self.arrays[name] = Register(RegFile.ARRAY, str(name), elements=tuple(elements))
        return self.arrays[name].elements

    def _item(self, keyword: str, item: Node, *, in_array: bool) -> tuple[Register, ...]:
        if keyword == "PARAM" and item.data != "path":
            return (self.literal(item),)
        roots = {"PARAM": ["program", "state"], "OUTPUT": ["result"]}.get(keyword, [self._stage])
        if item.data != "path" or item.children[0] not in roots:
            constant = "a constant or " if keyword == "PARAM" else ""
            binding = one_of([f"'{root}'" for root in roots])
            raise self._passage.expected(f"{constant}a {binding} binding", item)
        if (extension := self._nv_binding(item.children)) and extension[1] == len(item.children):
            return (extension[0],)
        registers = bind_whole(item.children, self._stage, self._passage, in_array=in_array)
        self._check_binding(registers[0], item.children)
        return registers

    def _signed(self, scalar: Node) -> float:
        magnitude = self._passage.float32(scalar.children[-1])
        return -magnitude if scalar.children[0] == "-" else magnitude

    def _check_binding(self, register: Register, steps: list[Node]) -> None:
        if register.file is RegFile.INPUT:
            self._inputs.add(register.name)
            if (alias := _ALIASES.get(register.name)) in self._inputs:
                message = f"a program cannot bind both '{register.name}' and '{alias}'"
                raise self._passage.error(message, steps[0], steps[-1])
        is_target = register.semantic and register.semantic.role is IoRole.RENDER_TARGET
        if is_target and not isinstance(steps[-1], str) and not self._features.draw_buffers:
            message = "an index on 'result.color' needs 'OPTION ARB_draw_buffers;'"
            raise self._passage.error(message, steps[-1])
