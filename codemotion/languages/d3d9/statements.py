"""Direct3D's statements: the form that both text and bytecode are read into."""

from dataclasses import dataclass, field
from typing import NamedTuple

from codemotion.languages.assembly.opcodes import XYZW, Lanes, spell_lanes, spell_swizzle
from codemotion.languages.d3d9.mnemonics import Mnemonic
from codemotion.languages.d3d9.profiles import register_name
from codemotion.source import Span
from codemotion.source.numbers import spell_float

# What stands before and after a source register, in the order of D3DSHADER_PARAM_SRCMOD_TYPE.
SOURCE_MODIFIERS = (
    *(("", ""), ("-", ""), ("", "bias"), ("-", "bias"), ("", "bx2"), ("-", "bx2"), ("1-", "")),
    *(("", "x2"), ("-", "x2"), ("", "dz"), ("", "dw"), ("", "abs"), ("-", "abs"), ("!", "")),
)
RESULT_MODIFIERS = {"sat": 1, "pp": 2, "centroid": 4}
SHIFTS = {"x2": 1, "x4": 2, "x8": 3, "d8": 13, "d4": 14, "d2": 15}
MASKED = "duk"  # the letters of a mnemonic's shape that take a write mask


@dataclass(frozen=True, slots=True)
class Argument:
    bank: str
    number: int
    lanes: Lanes = XYZW  # a mask, or all four selectors of a swizzle
    prefix: str = ""
    suffix: str = ""
    index: "Argument | None" = None  # the address register of a relative read
    span: Span = field(default=Span(0, 0), compare=False)

    @property
    def name(self) -> str:
        return register_name(self.bank, self.number)


class DclUsage(NamedTuple):
    """What follows `dcl_`: a semantic, or a sampler's type."""

    name: str
    number: int = 0

    def __str__(self) -> str:
        return f"{self.name}{self.number or ''}"


@dataclass(frozen=True, slots=True)
class D3dStatement:
    mnemonic: Mnemonic
    arguments: tuple[Argument, ...]
    numbers: tuple[float, ...] = ()
    modifiers: tuple[str, ...] = ()
    usage: DclUsage | None = None
    predicate: Argument | None = None
    is_paired: bool = False
    span: Span = field(default=Span(0, 0), compare=False)
    word: Span = field(default=Span(0, 0), compare=False)  # the mnemonic with its modifiers

    @property
    def loads_address(self) -> bool:
        """vs_1_1 has no `mova`, and writes a0 with `mov`."""
        return self.mnemonic.name == "mov" and self.arguments[0].bank == "a"


def spell_argument(argument: Argument, is_masked: bool = False) -> str:
    text = argument.prefix + argument.name + f"_{argument.suffix}" * bool(argument.suffix)
    if index := argument.index:
        text += f"[{index.name}{spell_swizzle(index.lanes) * (index.bank == 'a')}]"
    return text + (spell_lanes if is_masked else spell_swizzle)(argument.lanes)


def spell_word(statement: D3dStatement) -> str:
    usage = [str(statement.usage)] if statement.usage else []
    return "_".join([statement.mnemonic.name, *usage, *statement.modifiers])


def spell_statement(statement: D3dStatement) -> str:
    shape = statement.mnemonic.shape
    parts = [
        spell_argument(argument, letter in MASKED)
        for argument, letter in zip(statement.arguments, shape, strict=False)
    ]
    parts += (_spell_number(number, shape[-1]) for number in statement.numbers)
    predicate = f"({spell_argument(statement.predicate)}) " if statement.predicate else ""
    opening = "+ " * statement.is_paired + predicate + spell_word(statement)
    return f"{opening} {', '.join(parts)}".rstrip()


def _spell_number(number: float, letter: str) -> str:
    if letter == "B":
        return "true" if number else "false"
    if letter == "I":
        return str(int(number))
    text = spell_float(number).removesuffix(".0")
    return text.replace("inf", "1.#INF").replace("nan", "1.#QNAN")
