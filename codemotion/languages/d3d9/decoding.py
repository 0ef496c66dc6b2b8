"""Bytecode tokens to statements and comment blocks."""

import struct
from collections.abc import Iterator

from codemotion.languages.assembly.opcodes import XYZW, X
from codemotion.languages.d3d9.encoding import (
    COMMENT_CODE,
    END_TOKEN,
    NUMBER_FORMATS,
    PAIRED,
    PARAMETER,
    PREDICATED,
    RELATIVE,
)
from codemotion.languages.d3d9.mnemonics import mnemonics_of
from codemotion.languages.d3d9.profiles import BANKS, PROFILES, SAMPLER_TYPES, USAGES, ShaderVersion
from codemotion.languages.d3d9.statements import (
    MASKED,
    RESULT_MODIFIERS,
    SHIFTS,
    SOURCE_MODIFIERS,
    Argument,
    D3dStatement,
    DclUsage,
)
from codemotion.source.limits import MAX_STATEMENTS

_SAMPLER_NAMES = {code: name for name, code in SAMPLER_TYPES.items()}


class BytecodeError(Exception):
    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(f"the bytecode is damaged at byte {offset}: {problem}")
        self.offset = offset


class Decoder:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.offset = 0  # after `pieces`, that of the first byte past the end token
        version = self._token("the version")
        profile = next((each for each in PROFILES.values() if each.token == version), None)
        if not profile:
            raise BytecodeError(0, f"0x{version:08X} is no version of Direct3D 9")
        self.profile: ShaderVersion = profile
        self._mnemonics = {(m.code, m.control): m for m in mnemonics_of(profile).values()}

    def pieces(self) -> Iterator[tuple[int, D3dStatement | bytes]]:
        """Each statement, or comment block with its leading token, after its offset."""
        for _ in range(MAX_STATEMENTS + 1):
            start, token = self.offset, self._token("an instruction or the end token")
            if token == END_TOKEN:
                return
            if token & 0x8000FFFF == COMMENT_CODE:
                self.offset += 4 * (token >> 16)
                if self.offset > len(self._data):
                    size = self.offset - start
                    raise BytecodeError(start, f"the file ends inside a {size}-byte comment block")
                yield start, self._data[start : self.offset]
            else:
                yield start, self._statement(token, start)
        raise BytecodeError(start, f"it has more than the limit of {MAX_STATEMENTS:,} statements")

    def _token(self, expected: str) -> int:
        start, self.offset = self.offset, self.offset + 4
        if self.offset > len(self._data):
            raise BytecodeError(start, f"expected {expected}, but the file ends")
        return int.from_bytes(self._data[start : self.offset], "little")

    def _parameter(self, expected: str) -> int:
        if not (token := self._token(expected)) & PARAMETER:
            raise BytecodeError(self.offset - 4, f"expected {expected}, found 0x{token:08X}")
        return token

    def _statement(self, token: int, start: int) -> D3dStatement:
        mnemonic = self._mnemonics.get((token & 0xFFFF, token >> 16 & 0xFF))
        if not mnemonic or token & PARAMETER:
            raise BytecodeError(start, f"0x{token:08X} is no instruction of {self.profile.name}")
        what = f"an argument of {mnemonic.name}"
        declared = self._parameter(what) if mnemonic.name == "dcl" else None
        numbers: list[float] = []
        modifiers: list[str] = []
        arguments, predicate = [], None
        for letter in mnemonic.shape:
            if letter in NUMBER_FORMATS:
                self._token(what)
                numbers += struct.unpack_from(NUMBER_FORMATS[letter], self._data, self.offset - 4)
            elif letter in MASKED:
                argument, modifiers = self._result(what)
                arguments.append(argument)
                predicate = self._source("a predicate") if token & PREDICATED else None
            else:
                arguments.append(self._source(what))
        stated, length = token >> 24 & 15, (self.offset - start) // 4 - 1
        if self.profile.major > 1 and stated != length:
            problem = f"this {mnemonic.name} has {length} more tokens, but claims {stated}"
            raise BytecodeError(start, problem)
        usage = None if declared is None else self._usage(declared, arguments[0], start + 4)
        parts = tuple(arguments), tuple(numbers), tuple(modifiers)
        return D3dStatement(mnemonic, *parts, usage, predicate, bool(token & PAIRED))

    def _usage(self, token: int, register: Argument, offset: int) -> DclUsage | None:
        if register.bank == "s":
            if name := _SAMPLER_NAMES.get(token >> 27 & 15):
                return DclUsage(name)
        elif self.profile.is_pixel_2 or register.bank in ("vPos", "vFace"):
            return None
        elif token & 31 < len(USAGES):
            return DclUsage(USAGES[token & 31], token >> 16 & 15)
        raise BytecodeError(offset, f"0x{token:08X} is no usage of {register.name}")

    def _result(self, what: str) -> tuple[Argument, list[str]]:
        token = self._parameter(what)
        if not (mask := tuple(lane for lane in XYZW if token >> 16 + lane & 1)):
            raise BytecodeError(self.offset - 4, "the write mask is empty")
        modifiers = [name for name, code in SHIFTS.items() if token >> 24 & 15 == code]
        modifiers += (name for name, bit in RESULT_MODIFIERS.items() if token >> 20 & bit)
        return Argument(*self._name(token), mask, index=self._index(token)), modifiers

    def _source(self, what: str) -> Argument:
        token = self._parameter(what)
        if (code := token >> 24 & 15) >= len(SOURCE_MODIFIERS):
            raise BytecodeError(self.offset - 4, f"there is no source modifier {code}")
        prefix, suffix = SOURCE_MODIFIERS[code]
        return Argument(*self._name(token), _swizzle(token), prefix, suffix, self._index(token))

    def _index(self, token: int) -> Argument | None:
        if not token & RELATIVE:
            return None
        if self.profile.major == 1:
            return Argument("a", 0, (X,) * 4)
        address = self._parameter("an address register")
        return Argument(*self._name(address), _swizzle(address))

    def _name(self, token: int) -> tuple[str, int]:
        kind, number = token >> 28 & 7 | token >> 8 & 0x18, token & 0x7FF
        for bank in self.profile.registers:
            if BANKS[bank] in ((kind, None), (kind, number)):
                return bank, number if BANKS[bank][1] is None else 0
        raise BytecodeError(self.offset - 4, f"0x{token:08X} is no register of {self.profile.name}")


def _swizzle(token: int) -> tuple[int, ...]:
    return tuple(token >> 16 + 2 * lane & 3 for lane in XYZW)
