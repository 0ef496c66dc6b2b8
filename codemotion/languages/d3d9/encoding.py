"""Statements to bytecode tokens, laid out as the D3DSI_ and D3DSP_ masks of d3d9types.h say."""

import struct

from codemotion.languages.d3d9.profiles import BANKS, SAMPLER_TYPES, USAGES, ShaderVersion
from codemotion.languages.d3d9.statements import (
    MASKED,
    RESULT_MODIFIERS,
    SHIFTS,
    SOURCE_MODIFIERS,
    Argument,
    D3dStatement,
)

COMMENT_CODE, END_TOKEN = 0xFFFE, 0x0000FFFF
PARAMETER, PAIRED, PREDICATED, RELATIVE = 1 << 31, 1 << 30, 1 << 28, 1 << 13
NUMBER_FORMATS = {"F": "<f", "I": "<i", "B": "<?3x"}


def pack(*tokens: int) -> bytes:
    return struct.pack(f"<{len(tokens)}I", *tokens)


def encode(statement: D3dStatement, profile: ShaderVersion) -> bytes:
    mnemonic, usage = statement.mnemonic, statement.usage
    parts = []
    if usage and usage.name in SAMPLER_TYPES:
        parts.append(pack(PARAMETER | SAMPLER_TYPES[usage.name] << 27))
    elif mnemonic.name == "dcl":
        parts.append(pack(PARAMETER | (USAGES.index(usage[0]) | usage[1] << 16 if usage else 0)))
    for argument, letter in zip(statement.arguments, mnemonic.shape, strict=False):
        bits = _result_bits(argument, statement) if letter in MASKED else _source_bits(argument)
        parts.append(_register(argument, bits, profile))
    if predicate := statement.predicate:  # it follows the destination
        parts.insert(1, _register(predicate, _source_bits(predicate), profile))
    parts += (struct.pack(NUMBER_FORMATS[mnemonic.shape[-1]], n) for n in statement.numbers)
    rest = b"".join(parts)
    length = len(rest) // 4 if profile.major > 1 else 0
    flags = PREDICATED * bool(predicate) | PAIRED * statement.is_paired
    return pack(mnemonic.code | mnemonic.control << 16 | length << 24 | flags) + rest


def _result_bits(argument: Argument, statement: D3dStatement) -> int:
    bits = sum(1 << lane for lane in argument.lanes)
    for modifier in statement.modifiers:
        bits |= RESULT_MODIFIERS.get(modifier, 0) << 4 | SHIFTS.get(modifier, 0) << 8
    return bits


def _source_bits(argument: Argument) -> int:
    swizzle = sum(selector << 2 * lane for lane, selector in enumerate(argument.lanes))
    return swizzle | SOURCE_MODIFIERS.index((argument.prefix, argument.suffix)) << 8


def _register(argument: Argument, bits: int, profile: ShaderVersion) -> bytes:
    kind, only = BANKS[argument.bank]
    token = PARAMETER | (kind & 7) << 28 | kind >> 3 << 11 | bits << 16 | (only or argument.number)
    if not (index := argument.index):
        return pack(token)
    address = _register(index, _source_bits(index), profile)
    return pack(token | RELATIVE) + (address if profile.major > 1 else b"")  # vs_1_1 has only a0.x
