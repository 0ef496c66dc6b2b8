"""A parsed assembly program: plain data, with names resolved and spans into the file's text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from codemotion.languages.assembly.opcodes import XYZW, Form, Lanes, Opcode, X, Z
from codemotion.languages.texture_target import TextureTarget
from codemotion.source import Source, Span, Stage
from codemotion.source.enums import KeyEnum

if TYPE_CHECKING:
    from codemotion.languages.assembly.dialect import AssemblyDialect

ZERO, ONE = 4, 5  # what an extended swizzle can select besides a lane


class RegFile(KeyEnum):
    """The kinds of register."""

    TEMPORARY = auto()
    ADDRESS = auto()
    INPUT = auto()
    OUTPUT = auto()
    LITERAL = auto()
    LOCAL = auto()  # set by the host, for one program
    ENVIRONMENT = auto()  # set by the host, for all programs of one stage
    SHARED_STATE = auto()  # fixed-function state that both stages can read
    STAGE_STATE = auto()  # fixed-function state that only this stage can read
    ARRAY = auto()  # registers reached through an address register
    CONDITION = auto()  # condition codes or a predicate: numbers, to be compared with zero
    SINK = auto()  # written only for the sake of the condition codes


class IoRole(KeyEnum):
    """What the fixed hardware does with a vertex output, or a fragment input or output."""

    POSITION = auto()  # clip space leaving the vertex stage, window space entering the next
    COLOR = auto()  # index 0 is primary and 1 secondary
    BACK_COLOR = auto()
    FOG = auto()
    POINT_SIZE = auto()
    TEXCOORD = auto()
    RENDER_TARGET = auto()
    DEPTH = auto()  # in the z lane
    CLIP_DISTANCE = auto()
    FACING = auto()  # x is 1 on a front face and -1 on a back face
    GENERIC = auto()  # interpolated like a texture coordinate, but never a carrier


PARAMETER_FILES = (RegFile.LOCAL, RegFile.ENVIRONMENT, RegFile.SHARED_STATE, RegFile.STAGE_STATE)
# The outputs of which the fixed hardware reads one lane.
SCALAR_OUTPUTS = {
    IoRole.DEPTH: (Z,),
    IoRole.FOG: (X,),
    IoRole.POINT_SIZE: (X,),
    IoRole.CLIP_DISTANCE: (X,),
}


class Semantic(NamedTuple):
    """A vertex output feeds the fragment input that has an equal semantic."""

    role: IoRole
    number: int = 0


class Register(NamedTuple):
    """Two registers are equal exactly when they are the same storage, however it was spelled.

    `name` is a temporary's, an address register's or an array's declared name, a binding's one
    canonical spelling (`vertex.texcoord[0]`, `state.matrix.mvp.row[2]`), or empty for a literal.
    """

    file: RegFile
    name: str
    number: int = 0  # of a LOCAL or ENVIRONMENT slot
    semantic: Semantic | None = None  # of outputs, and of fragment inputs
    value: tuple[float, ...] = ()  # a literal's four lanes, rounded to float32
    elements: tuple["Register", ...] = ()  # of an ARRAY
    half: bool = False  # it may hold as few as 16 bits
    centroid: bool = False  # of a fragment input


class Relative(NamedTuple):
    address: Register
    offset: int
    lane: int = X


class Test(KeyEnum):
    """A comparison, under NV's name for it."""

    EQ = auto()
    NE = auto()
    LT = auto()
    LE = auto()
    GT = auto()
    GE = auto()
    TR = auto()  # always
    FL = auto()  # never


class Condition(NamedTuple):
    """Holds in each lane where the swizzled register passes the test against zero."""

    register: Register  # of the CONDITION file, or a boolean parameter or literal
    test: Test
    swizzle: Lanes = XYZW


class NumberFormat(KeyEnum):
    """What an instruction asks for. With DEFAULT, it computes at that of its destination."""

    DEFAULT = auto()
    FULL = auto()
    HALF = auto()
    FIXED = auto()  # 12 bits, from -2 to just under 2


@dataclass(frozen=True, slots=True)
class Operand:
    register: Register  # an array element with a constant index is resolved to that element
    swizzle: Lanes = XYZW  # always four selectors; a scalar suffix repeats
    negate: tuple[bool, ...] = (False,) * 4  # lanes differ only in an extended swizzle
    relative: Relative | None = None
    # The register as written, without sign or swizzle: `uv`, `taps[2]`, `{1, 0}`, `0.5`.
    spelling: str = field(default="", compare=False)
    symbol: str = field(default="", compare=False)  # the declared name in `spelling`, if any
    span: Span | None = field(default=None, compare=False)  # with sign and (extended) swizzle
    absolute: bool = False  # taken before the negation
    implied: bool = False  # not written, but following from another operand: a row of a matrix

    def is_swizzled(self, lanes: Lanes) -> bool:
        """Whether these lanes are anything but the register's own."""
        return self.absolute or any(self.swizzle[n] != n or self.negate[n] for n in lanes)


@dataclass(frozen=True, slots=True)
class Destination:
    register: Register
    mask: Lanes = XYZW
    spelling: str = field(default="", compare=False)
    symbol: str = field(default="", compare=False)
    span: Span | None = field(default=None, compare=False)  # with the mask
    relative: Relative | None = None  # if the register is an ARRAY of outputs


class Sampler(NamedTuple):
    unit: int
    target: TextureTarget
    swizzle: Lanes = XYZW  # of the texel
    may_compare: bool = False  # the host may have bound a depth texture: see shadow_lookups.py

    @property
    def compares(self) -> bool:
        return self.may_compare or self.target.is_shadow


@dataclass(frozen=True, slots=True)
class Instruction:
    opcode: Opcode
    destination: Destination | None
    operands: tuple[Operand, ...]
    saturate: bool = False
    sampler: Sampler | None = None
    span: Span | None = field(default=None, compare=False)  # from the opcode to the semicolon
    precision: NumberFormat = NumberFormat.DEFAULT
    signed_saturate: bool = False  # clamps to -1..1
    condition: Condition | None = None  # masks the write lane by lane, or guards a branch or kill
    sets: Register | None = None  # condition codes that get a copy of what is written
    label: str = ""  # of LABEL, BRA and CAL; a program starts at "main" if there is one
    comparison: Test | None = None  # of IF_COMPARE and BRK_COMPARE

    @property
    def is_exact(self) -> bool:
        """Whether it computes and stores 32-bit floats."""
        stores_half = self.destination is not None and self.destination.register.half
        return self.precision in (NumberFormat.DEFAULT, NumberFormat.FULL) and not stores_half

    @property
    def is_copy(self) -> bool:
        """Whether it only moves a value, with at most a swizzle and a sign."""
        if self.opcode.name != "MOV" or self.saturate or self.signed_saturate:
            return False
        return self.is_exact and not (self.operands[0].absolute or self.condition or self.sets)

    def lanes_read(self, operand: int, results: Lanes) -> Lanes:
        """The lanes of an operand, after its swizzle, that these result lanes need."""
        if self.opcode.form in (Form.KILL, Form.FLOW):
            results = XYZW
        lanes = {lane for result in results for lane in self.opcode.reads[operand][result]}
        if self.sampler and results:
            lanes.update(self.sampler.target.coordinates, [Z] * self.sampler.compares)
        return tuple(sorted(lanes))


class Symbol(NamedTuple):
    """One declared name. An alias repeats the registers of the name that it stands for."""

    name: str
    span: Span
    registers: tuple[Register, ...]  # several only for an array, which lists its elements
    alias_of: str = ""
    is_array: bool = False
    initial: str = ""  # of a named parameter: what it holds until the host sets it


class SymbolList(NamedTuple):
    symbols: tuple[Symbol, ...]
    span: Span  # from the keyword to the semicolon


VERTEX_POSITION = Register(RegFile.INPUT, "vertex.position")  # what `position_invariant` reads


class Fog(Enum):
    LINEAR = auto()
    EXP = auto()
    EXP2 = auto()


@dataclass(frozen=True)
class ProgramOptions:
    position_invariant: bool = False
    fog: Fog | None = None
    origin_upper_left: bool = False
    pixel_center_integer: bool = False


@dataclass(frozen=True, eq=False)
class AssemblyProgram:
    language: str
    stage: Stage
    source: Source = field(repr=False)  # the whole file
    span: Span  # from the first character of the header to the last of the end marker
    body: Span  # from the end of the header or last option to the start of the end marker
    options: ProgramOptions
    declarations: tuple[SymbolList, ...] = field(repr=False)
    instructions: tuple[Instruction, ...] = field(repr=False)  # labels among them
    dialect: "AssemblyDialect" = field(repr=False)
    skip_reason: str = ""  # if set, its pairs are "left as it is, because" of this
    is_refused: bool = False  # that reason also stops a driver from loading it

    @property
    def text(self) -> str:
        """What a host would hand to the driver."""
        return self.source[self.span]

    @property
    def is_unread(self) -> bool:
        return bool(self.skip_reason) and not self.instructions

    @property
    def symbols(self) -> list[Symbol]:
        return [symbol for declaration in self.declarations for symbol in declaration.symbols]


def registers_in(instructions: Iterable[Instruction]) -> Iterator[Register]:
    """Of each instruction, the destination and then the operands."""
    for each in instructions:
        yield from (part.register for part in (each.destination, *each.operands) if part)


def written_outputs(instructions: Iterable[Instruction]) -> dict[Register, set[int]]:
    """The lanes of each. A write through an address register may reach any element."""
    written: dict[Register, set[int]] = {}
    for destination in filter(None, (each.destination for each in instructions)):
        for register in destination.register.elements or (destination.register,):
            if register.file is RegFile.OUTPUT:
                written.setdefault(register, set()).update(destination.mask)
    return written


def literal_register(*given: float) -> Register:
    """A short vector is completed from (0, 0, 0, 1), as OpenGL does."""
    return Register(RegFile.LITERAL, "", value=(*given, *(0.0, 0.0, 0.0, 1.0)[len(given) :]))
