"""Reads what stands between the commas of an instruction."""

from dataclasses import replace
from typing import NamedTuple

from codemotion.languages.arb.binding_table import INDEX, INDICES, binding_tree
from codemotion.languages.arb.bindings import read_index
from codemotion.languages.arb.options import Features
from codemotion.languages.arb.scope import Scope
from codemotion.languages.assembly.opcodes import XYZW, Form, Lanes, Opcode, X
from codemotion.languages.assembly.opengl.nv_instructions import ADDRESS_WRITERS
from codemotion.languages.assembly.program import (
    ONE,
    ZERO,
    Destination,
    Operand,
    RegFile,
    Register,
    Relative,
    Sampler,
    Test,
)
from codemotion.languages.texture_target import TextureTarget
from codemotion.source import Stage
from codemotion.source.syntax import Node, Passage
from codemotion.source.wording import one_of, quoted

LOOP_COUNTER = Register(RegFile.ADDRESS, "A0")  # of NV_fragment_program2

_ALPHABETS = {Stage.VERTEX: ("xyzw",), Stage.FRAGMENT: ("xyzw", "rgba")}
_TARGETS = {target.spelling: target for target in TextureTarget}
# The bindings that NVIDIA's second options let an address register index, and their lengths.
_INDEXABLE = {
    ("vertex", "attrib"): 16,
    ("vertex", "texcoord"): 8,
    ("result", "texcoord"): 8,
    ("fragment", "texcoord"): 8,
}
_LARGEST_OFFSET = 4096  # the spec promises -64 to 63, and drivers take more


class _Reference(NamedTuple):
    """An operand taken apart, before the rules of its position are applied."""

    sign: Node | None
    register: Register
    relative: Relative | None
    spelling: str
    symbol: str
    suffix: Node | None  # a swizzle or a write mask


class ArbOperandReader:
    def __init__(self, features: Features, scope: Scope, passage: Passage) -> None:
        self._features = features
        self._scope = scope
        self._passage = passage
        self._roots = binding_tree(features.stage)
        self._alphabets = _ALPHABETS[features.stage]
        self._targets: dict[int, TextureTarget] = {}

    def operands(
        self, opcode: Opcode, nodes: list[Node]
    ) -> tuple[Destination, tuple[Operand, ...], Sampler | None]:
        """Those of an opcode that has a result. The number of nodes has been checked."""
        result = self.destination(nodes[0], address=opcode.name in ADDRESS_WRITERS)
        if opcode.form is Form.EXTENDED_SWIZZLE:
            return result, (self.extended_source(nodes[1], nodes[2:]),), None
        if opcode.name == "ARA":
            return result, (self.whole_address(nodes[1]),), None
        scalar = opcode.form in (Form.SCALAR, Form.ADDRESS)
        sources = tuple(
            self.source(node, scalar=scalar or (opcode.name, number) == ("DIV", 1))
            for number, node in enumerate(nodes[1 : 1 + opcode.arity])
        )
        return result, sources, self.sampler(*nodes[-2:]) if opcode.form is Form.LOOKUP else None

    def source(self, node: Node, *, scalar: bool) -> Operand:
        if node.data == "absolute":
            inner = self.source(node.children[-2], scalar=scalar)
            negate = (node.children[0] == "-",) * 4
            return replace(inner, negate=negate, absolute=True, span=self._passage.span(node))
        sign, register, relative, spelling, symbol, suffix = self._readable(node)
        swizzle: Lanes = XYZW if suffix is None else self._lanes(suffix, "a swizzle")
        if scalar and self._features.nv_level and not suffix and isinstance(node.children[-1], str):
            swizzle = (X,)  # a bare number
        if scalar and len(swizzle) != 1:
            raise self._passage.expected(f"one component, such as {quoted(spelling + '.x')}", node)
        if len(swizzle) not in (1, 4):
            raise self._passage.expected("a swizzle of 1 or 4 components", suffix)
        swizzle *= 4 // len(swizzle)
        negate = (sign == "-",) * 4
        span = self._passage.span(node)
        return Operand(register, swizzle, negate, relative, spelling, symbol, span)

    def extended_source(self, node: Node, selectors: list[Node]) -> Operand:
        sign, register, relative, spelling, symbol, suffix = self._readable(node)
        if extra := sign or suffix:
            raise self._passage.error("SWZ takes its source with no sign or swizzle", extra)
        alphabets = self._alphabets
        swizzle = []
        for selector in selectors:
            word = self._passage.text(selector.children[-1])
            if len(selector.children) > 1 + _is_sign(selector.children[0]):
                word = ""
            if word in ("0", "1"):
                swizzle.append(ZERO if word == "0" else ONE)
            elif used := tuple(letters for letters in alphabets if word in tuple(letters)):
                alphabets = used  # the first letter settles whether the rest are xyzw or rgba
                swizzle.append(used[0].index(word))
            else:
                raise self._passage.expected(one_of([*"01", *"".join(alphabets)]), selector)
        negate = tuple(selector.children[0] == "-" for selector in selectors)
        span = self._passage.span(node, selectors[-1])
        return Operand(register, tuple(swizzle), negate, relative, spelling, symbol, span)

    def whole_address(self, node: Node) -> Operand:
        sign, register, _, spelling, symbol, suffix = self._reference(node)
        if sign or suffix or register.file is not RegFile.ADDRESS:
            raise self._passage.expected("an address register with no sign or swizzle", node)
        return Operand(register, spelling=spelling, symbol=symbol, span=self._passage.span(node))

    def is_test(self, word: str) -> bool:
        """The names of the tests are not reserved."""
        return word in Test.__members__ and word not in self._scope.symbols

    def destination(self, node: Node, *, address: bool) -> Destination:
        sign, register, relative, spelling, symbol, suffix = self._reference(node)
        if sign:
            raise self._passage.error("a destination cannot have a sign", sign)
        file = (register.elements or [register])[0].file
        if address and not self._features.nv_level and (file, suffix) != (RegFile.ADDRESS, "x"):
            raise self._passage.expected("an address register with the mask '.x'", node)
        if address and file is not RegFile.ADDRESS:
            raise self._passage.expected("an address register to write to", node)
        if not address and file not in (RegFile.TEMPORARY, RegFile.OUTPUT):
            raise self._passage.expected("a temporary or a result to write to", node)
        if register.name == "result.position" and self._features.options.position_invariant:
            message = "'result.position' cannot be written under 'ARB_position_invariant'"
            raise self._passage.error(message, node)
        mask: Lanes = XYZW if suffix is None else self._lanes(suffix, "a write mask")
        if suffix and list(mask) != sorted(set(mask)):
            raise self._passage.expected("a write mask with each component once, in order", suffix)
        return Destination(register, mask, spelling, symbol, self._passage.span(node), relative)

    def sampler(self, unit_node: Node, target_node: Node) -> Sampler:
        unit = self._texture_unit(unit_node)
        target = _TARGETS.get(self._passage.text(target_node))
        if target is None:
            known = [n for n, t in _TARGETS.items() if self._features.shadow or not t.is_shadow]
            raise self._passage.expected(f"a texture target ({one_of(known)})", target_node)
        if target.is_shadow and not self._features.shadow:
            message = f"'{target.spelling}' needs 'OPTION ARB_fragment_program_shadow;'"
            raise self._passage.error(message, target_node)
        earlier = self._targets.setdefault(unit, target)
        if earlier is not target:
            message = f"'texture[{unit}]' is already sampled as {earlier.spelling}"
            raise self._passage.error(f"{message}, and a unit can have one target", target_node)
        return Sampler(unit, target)

    def _texture_unit(self, node: Node) -> int:
        path = node.children[0]
        if not isinstance(path, str) and path.children[0] == "texture":
            if len(path.children) == 1:
                return 0
            if len(path.children) == 2 and not isinstance(path.children[1], str):
                return read_index(path.children[1], INDICES["unit"], self._passage)
        raise self._passage.expected("a texture unit, such as 'texture[0]'", node)

    def _readable(self, node: Node) -> _Reference:
        reference = self._reference(node)
        if (reference.register.elements or [reference.register])[0].file is RegFile.OUTPUT:
            message = f"{quoted(reference.spelling)} is a result, and results cannot be read"
            raise self._passage.error(message, node)
        if reference.register.file is RegFile.ADDRESS:
            message = f"the address register {quoted(reference.spelling)} can only index an array"
            raise self._passage.error(message, node)
        return reference

    def _reference(self, node: Node) -> _Reference:
        if node.data == "absolute":
            raise self._passage.error("an absolute value cannot stand here", node)
        parts = node.children
        sign = parts[0] if _is_sign(parts[0]) else None
        base, *rest = parts[1:] if sign else parts
        relative, symbol = None, ""
        if isinstance(base, str) and base.endswith("D"):
            raise self._passage.expected("a register or a constant", base)
        if isinstance(base, str) or base.data == "vector":
            register, spelling = self._scope.literal(base), self._passage.text(base)
        else:
            steps = base.children
            if array := self._indexed_binding(steps):
                register, relative, length = array, self._relative(steps[2]), 3
            elif steps[0] in self._roots:
                register, length = self._scope.bind(steps)
            else:
                symbol = str(steps[0])
                register, relative, length = self._variable(steps)
            spelling = symbol if length == 1 else self._passage.text(steps[0], steps[length - 1])
            rest = steps[length:]
        if rest and not isinstance(rest[0], str):
            message = f"{quoted(spelling)} is not an array, so it takes no index"
            raise self._passage.error(message, rest[0])
        if len(rest) > 1:
            self._lanes(rest[0], "a swizzle or write mask")
            raise self._passage.expected(f"the operand to end after {quoted(rest[0])}", rest[1])
        return _Reference(sign, register, relative, spelling, symbol, rest[0] if rest else None)

    def _indexed_binding(self, steps: list[Node]) -> Register | None:
        if self._features.nv_level < 2 or getattr(steps[2:] and steps[2], "data", "") != "relative":
            return None
        root, name = steps[:2]
        if root not in self._roots or not isinstance(name, str) or (root, name) not in _INDEXABLE:
            return None
        if not (step := self._roots[root].following.get(name)):
            return None
        binding = step.following[INDEX].binding
        assert binding
        elements = tuple(binding.register([number]) for number in range(_INDEXABLE[root, name]))
        return Register(RegFile.ARRAY, f"{root}.{name}", elements=elements)

    def _variable(self, steps: list[Node]) -> tuple[Register, Relative | None, int]:
        """The declared name or array element that a path begins with, and its number of steps."""
        name = steps[0]
        symbol = self._scope.look_up(name)
        array = self._scope.arrays.get(name)
        if array is None:
            return symbol.registers[0], None, 1
        if len(steps) == 1 or isinstance(steps[1], str):
            raise self._passage.error(f"{quoted(name)} is an array, so it needs an index", name)
        index = steps[1]
        if index.data == "index" or self._features.stage is not Stage.VERTEX:
            element = read_index(index, range(len(array.elements)), self._passage)
            return array.elements[element], None, 2
        relative = self._relative(index)
        self._scope.address_relatively(array, name)
        return array, relative, 2

    def _relative(self, index: Node) -> Relative:
        _, name, component, *signed, _ = index.children
        is_vertex = self._features.stage is Stage.VERTEX
        is_counter = name == LOOP_COUNTER.name and not is_vertex
        address = LOOP_COUNTER if is_counter else self._scope.look_up(name).registers[0]
        if address.file is not RegFile.ADDRESS:
            raise self._passage.expected("an address register", name)
        if self._features.nv_level and is_vertex:
            if component not in tuple("xyzw"):
                raise self._passage.expected("one component", component)
        elif component != "x":
            raise self._passage.expected("'x', the one component of an address register", component)
        offset = self._passage.integer(signed[1]) if signed else 0
        if offset > _LARGEST_OFFSET:
            raise self._passage.expected(f"an offset of at most {_LARGEST_OFFSET}", signed[1])
        offset = -offset if signed and signed[0] == "-" else offset
        return Relative(address, offset, "xyzw".index(component))

    def _lanes(self, suffix: Node, what: str) -> Lanes:
        for letters in self._alphabets:
            if not suffix.strip(letters):
                return tuple(map(letters.index, suffix))
        alphabets = " or of ".join(f"'{letters}'" for letters in self._alphabets)
        raise self._passage.expected(f"{what} made of {alphabets}", suffix)


def _is_sign(part: Node) -> bool:
    return isinstance(part, str) and part in "+-"
