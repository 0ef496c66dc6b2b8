"""GLSL's types. A value is laid out as a flat run of scalars: matrices column by column."""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cache, cached_property

from codemotion.source.enums import KeyEnum


class Base(KeyEnum):
    VOID = auto()
    BOOL = auto()
    INT = auto()
    UINT = auto()
    FLOAT = auto()
    SAMPLER = auto()
    STRUCT = auto()  # interface blocks too
    ARRAY = auto()


class Precision(IntEnum):
    NONE = 0  # desktop GLSL, where qualifiers mean nothing
    LOW = 1
    MEDIUM = 2
    HIGH = 3

    @property
    def keyword(self) -> str:
        return f"{self.name.lower()}p" if self else ""


@dataclass(frozen=True)
class GlslType:
    name: str  # as a constructor spells it: `vec2`, `mat3x2`, `sampler2D`, `Light`, `float[4]`
    base: Base
    rows: int = 1  # the components of a vector, or of one column of a matrix
    columns: int = 1
    element: "GlslType | None" = None  # of an array
    length: int = 0
    fields: tuple[tuple[str, "GlslType"], ...] = ()
    precisions: tuple[Precision, ...] = field(default=(), compare=False)  # of declared fields

    def __hash__(self) -> int:
        return hash(self.name)

    @cached_property
    def size(self) -> int:
        """The number of scalars. A sampler counts as one."""
        if self.element:
            return self.length * self.element.size
        if self.base is Base.STRUCT:
            return sum(member.size for _, member in self.fields)
        return 0 if self.base is Base.VOID else self.rows * self.columns

    @cached_property
    def sampler_count(self) -> int:
        """An array that has no size yet counts as one element."""
        if self.element:
            return max(self.length, 1) * self.element.sampler_count
        return (self.base is Base.SAMPLER) + sum(each.sampler_count for _, each in self.fields)

    def member_precision(self, number: int) -> Precision:
        return self.precisions[number] if self.precisions else Precision.NONE

    @property
    def is_matrix(self) -> bool:
        return self.columns > 1

    @property
    def index_count(self) -> int:
        """Of an array's elements, a matrix's columns or a vector's components."""
        return self.length if self.element else self.columns if self.is_matrix else self.rows

    @property
    def without_array(self) -> "GlslType":
        return self.element or self

    @property
    def definition(self) -> str:
        """Its name with its members, since two structs of one name may differ in those."""
        if self.element:
            return f"{self.element.definition}[{self.length}]"
        members = " ".join(f"{member.definition} {name};" for name, member in self.fields)
        return f"{self.name} {{ {members} }}" if members else self.name

    def vectors(self, name: str) -> list[tuple[str, "GlslType"]]:
        """A variable's scalars, vectors, columns and samplers in order, as GLSL names them."""
        if self.element:
            element = self.element
            return [part for n in range(self.length) for part in element.vectors(f"{name}[{n}]")]
        if self.base is Base.STRUCT:
            return [part for label, each in self.fields for part in each.vectors(f"{name}.{label}")]
        if self.is_matrix:
            return [(f"{name}[{n}]", vector(self.base, self.rows)) for n in range(self.columns)]
        return [(name, self)]

    def __repr__(self) -> str:
        return self.name


_PREFIXES = {Base.BOOL: "b", Base.INT: "i", Base.UINT: "u", Base.FLOAT: ""}


@cache
def vector(base: Base, rows: int) -> GlslType:
    """A scalar if `rows` is 1."""
    return GlslType(f"{_PREFIXES[base]}vec{rows}" if rows > 1 else base.name.lower(), base, rows)


@cache
def matrix(columns: int, rows: int) -> GlslType:
    name = f"mat{columns}" if columns == rows else f"mat{columns}x{rows}"
    return GlslType(name, Base.FLOAT, rows, columns)


def array(element: GlslType, length: int) -> GlslType:
    return GlslType(f"{element.name}[{length}]", Base.ARRAY, element=element, length=length)


VOID = GlslType("void", Base.VOID)
BOOL, INT, UINT, FLOAT = (vector(base, 1) for base in (Base.BOOL, Base.INT, Base.UINT, Base.FLOAT))
