"""Reads what stands between the commas of an NV instruction, and the names that it may use."""

import re
from dataclasses import replace

from lark import Token

from codemotion.languages.assembly.opcodes import XYZW, Lanes, X
from codemotion.languages.assembly.program import (
    Destination,
    Operand,
    RegFile,
    Register,
    Relative,
    Sampler,
    Symbol,
    SymbolList,
    literal_register,
)
from codemotion.languages.nv.profiles import NvProfile
from codemotion.languages.texture_target import TextureTarget
from codemotion.source import Stage
from codemotion.source.syntax import Node, Passage
from codemotion.source.wording import did_you_mean, one_of, quoted

_TARGETS = {target.spelling: target for target in TextureTarget if not target.is_shadow}
_UNIT = re.compile(r"TEX(1[0-5]|[0-9])")
_KEYWORDS = ("DECLARE", "DEFINE", "OPTION", "f", "o", "p")


class NvOperandReader:
    def __init__(self, profile: NvProfile, passage: Passage) -> None:
        self._profile = profile
        self._passage = passage
        self._names: dict[str, Register] = {}
        self._scalars: set[str] = set()
        self._targets: dict[int, TextureTarget] = {}
        self._bank = Register(RegFile.ARRAY, "c", elements=profile.parameters)

    def declare(self, statement: Node) -> SymbolList:
        keyword, name, *initial, _ = statement.children
        passage, profile = self._passage, self._profile
        if profile.stage is Stage.VERTEX:
            raise passage.error(f"{keyword} exists only in fragment programs", keyword)
        if name in (*_KEYWORDS, *profile.mnemonics, *profile.registers) or _UNIT.fullmatch(name):
            raise passage.error(f"{quoted(name)} is a reserved word", name)
        if name in self._names:
            raise passage.error(f"{quoted(name)} is already declared", name)
        # Mesa let one parameter start from another's first value, and its own demos do.
        is_copied = keyword == "DECLARE" and initial and passage.text(*initial) in self._names
        value = self._constant(*initial) if initial and not is_copied else None
        if keyword == "DECLARE":  # the host may change it, so its initial value is no constant
            register = Register(RegFile.LOCAL, str(name))
        elif value is None:
            raise passage.error(f"{quoted(name)} needs a value", name)
        else:
            register, first = value, initial[0].children[0]
            if initial[0].data == "scalar" and (first.type != "NAME" or first in self._scalars):
                self._scalars.add(name)
        self._names[name] = register
        start = passage.text(*initial) if is_copied else str(value.value if value else (0.0,) * 4)
        start = start if keyword == "DECLARE" else ""
        symbol = Symbol(str(name), passage.span(name), (register,), initial=start)
        return SymbolList((symbol,), passage.span(statement))

    def source(self, node: Node, *, scalar: bool) -> Operand:
        passage, (sign, base, suffix) = self._passage, _parts(node)
        if node.data == "absolute":
            if self._profile.is_first_generation:
                raise passage.error(f"{self._profile.header} has no absolute values", node)
            inner = self.source(node.children[-2], scalar=scalar)
            negate = (sign == "-",) * 4
            return replace(inner, negate=negate, absolute=True, span=passage.span(node))
        if sign == "+" and self._profile.header == "!!VP1.0":
            raise passage.error("!!VP1.0 has no '+' sign", sign)
        register, relative = self._register(base)
        spelling = passage.text(base)
        if register.file in (RegFile.OUTPUT, RegFile.ADDRESS, RegFile.SINK):
            raise passage.error(f"{quoted(spelling)} cannot be read here", base)
        swizzle = XYZW if suffix is None else self._lanes(suffix)
        is_number = isinstance(base, str) or spelling in self._scalars
        if scalar and len(swizzle) != 1 and not is_number:
            raise passage.expected(f"one component, such as {quoted(spelling + '.x')}", node)
        if len(swizzle) not in (1, 4):
            raise passage.expected("a swizzle of 1 or 4 components", suffix)
        negate = (sign == "-",) * 4
        if isinstance(base, str) and sign == "-":  # the sign is part of the number
            register = register._replace(value=tuple(0.0 - lane for lane in register.value))
            negate, spelling = (False,) * 4, ""
        symbol = spelling if spelling in self._names else ""
        swizzle *= 4 // len(swizzle)
        return Operand(register, swizzle, negate, relative, spelling, symbol, passage.span(node))

    def whole_address(self, node: Node) -> Operand:
        sign, base, suffix = _parts(node)
        register = self._register(base)[0] if node.data == "operand" else None
        if sign or suffix or register is None or register.file is not RegFile.ADDRESS:
            raise self._passage.expected("an address register with no sign or swizzle", node)
        return Operand(register, spelling=register.name, span=self._passage.span(node))

    def destination(self, node: Node, *, address: bool) -> Destination:
        passage, (sign, base, suffix) = self._passage, _parts(node)
        files = (RegFile.ADDRESS,) if address else (RegFile.TEMPORARY, RegFile.OUTPUT, RegFile.SINK)
        register = self._register(base)[0] if node.data == "operand" and not sign else None
        if register is None or register.file not in files:
            wanted = "an address register" if address else "a temporary or a result"
            raise passage.expected(f"{wanted} to write to", node)
        mask = XYZW if suffix is None else self._lanes(suffix)
        if list(mask) != sorted(set(mask)):
            raise passage.expected("a write mask with each component once, in order", suffix)
        if address and self._profile.is_first_generation and mask != (X,):
            raise passage.expected("'A0.x'", node)
        return Destination(register, mask, passage.text(base), span=passage.span(node))

    def sampler(self, unit_node: Node, target_node: Node) -> Sampler:
        passage = self._passage
        if not (unit := _UNIT.fullmatch(passage.text(unit_node))):
            raise passage.expected("a texture unit, from TEX0 to TEX15", unit_node)
        if (target := _TARGETS.get(passage.text(target_node))) is None:
            raise passage.expected(f"a texture target ({one_of(list(_TARGETS))})", target_node)
        if (earlier := self._targets.setdefault(int(unit[1]), target)) is not target:
            message = f"{unit[0]} is already sampled as {earlier.spelling}"
            raise passage.error(f"{message}, and a unit can have one target", target_node)
        return Sampler(int(unit[1]), target)

    def _register(self, base: Node) -> tuple[Register, Relative | None]:
        passage, profile = self._passage, self._profile
        if isinstance(base, str) or base.data == "vector":
            if profile.stage is Stage.VERTEX:
                message = f"{profile.header} has no literals: the host must set a c register"
                raise passage.error(message, base)
            return self._constant(base), None
        name, *brackets = base.children
        if brackets:
            index = brackets[1]
            if not isinstance(index, Token):
                return self._bank, self._relative(name, index)
            name = f"{name}[{passage.integer(index) if index.type == 'NUMBER' else index}]"
        if register := self._names.get(name) or profile.registers.get(name):
            return register, None
        hint = did_you_mean(name, self._names)
        message = f"{quoted(name)} is no register or declared name in {profile.header}{hint}"
        raise passage.error(message, base)

    def _relative(self, bank: Node, index: Node) -> Relative:
        passage, is_first = self._passage, self._profile.is_first_generation
        name, letter, *signed = index.children
        address = self._profile.registers.get(name)
        if bank != "c" or address is None or address.file is not RegFile.ADDRESS:
            raise passage.error("only c can be indexed, and only by an address register", index)
        if letter not in tuple("x" if is_first else "xyzw"):
            raise passage.expected("'x'" if is_first else "one component", letter)
        offset = passage.integer(signed[1]) * (-1 if signed[0] == "-" else 1) if signed else 0
        reach = 64 if is_first else 256
        if not -reach <= offset < reach:
            raise passage.expected(f"an offset from -{reach} to +{reach - 1}", *signed)
        return Relative(address, offset, "xyzw".index(letter))

    def _constant(self, node: Node) -> Register:
        """A bare number fills all four lanes."""
        passage = self._passage
        if isinstance(node, Token):
            if node.endswith("D"):
                raise passage.expected("a register or a constant", node)
            return literal_register(*[passage.float32(node)] * 4)
        if node.data == "vector":
            lanes = node.children[1:-1]
            if len(lanes) > 4:
                raise passage.error("a vector has at most 4 numbers", lanes[4], lanes[-1])
            for word in (lane.children[0] for lane in lanes):
                if word.type == "NAME" and word not in self._scalars:
                    raise passage.expected("a number, or the name of one", word)
            return literal_register(*(self._constant(lane).value[0] for lane in lanes))
        *sign, word = node.children
        if word.type == "NUMBER":
            magnitude = passage.float32(word)
            return literal_register(*[0.0 - magnitude if sign == ["-"] else magnitude] * 4)
        if word not in self._names or self._names[word].file is not RegFile.LITERAL:
            raise passage.expected("a constant", word)
        return self._names[word]

    def _lanes(self, suffix: Node) -> Lanes:
        if suffix.strip("xyzw"):
            raise self._passage.expected("components made of 'xyzw'", suffix)
        return tuple(map("xyzw".index, suffix))


def _parts(node: Node) -> tuple[Node, Node, Node]:
    """The sign, the register or constant, and the suffix."""
    first = node.children[0]
    sign = first if first in ("+", "-") else None
    base, *suffix = node.children[sign is not None :]
    return sign, base, suffix[0] if suffix else None
