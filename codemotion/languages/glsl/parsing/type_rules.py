"""The types that operators, constructors and implicit conversions take and give."""

from codemotion.languages.glsl.parsing.version_features import GlslDialect
from codemotion.languages.glsl.types import BOOL, Base, GlslType, matrix, vector

INTEGERS = (Base.INT, Base.UINT)
NUMBERS = (*INTEGERS, Base.FLOAT)
BASIC = (*NUMBERS, Base.BOOL)

_LEVELS = (",", "||", "^^", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
INTEGER_OPERATORS = ("%", "&", "|", "^", "<<", ">>", "~")


def converts(given: GlslType, wanted: GlslType, dialect: GlslDialect) -> bool:
    """Whether there is an implicit conversion between two different types."""
    if given.base not in INTEGERS or wanted.is_matrix or given.rows != wanted.rows:
        return False
    if wanted.base is not Base.FLOAT and (given.base, wanted.base) != (Base.INT, Base.UINT):
        return False
    since = 120 if wanted.base is Base.FLOAT else 400
    return dialect.has(since) or dialect.enables("implicit_conversions")


def balanced(left: GlslType, right: GlslType, dialect: GlslDialect) -> tuple[GlslType, GlslType]:
    """The types of two operands after implicit conversion."""
    if left.base is not right.base and left.base in NUMBERS and right.base in NUMBERS:
        if converts(left, wider := vector(right.base, left.rows), dialect):
            return wider, right
        if converts(right, wider := vector(left.base, right.rows), dialect):
            return left, wider
    return left, right


def binary_type(sign: str, left: GlslType, right: GlslType) -> GlslType | None:
    if sign == ",":
        return right
    if sign in ("&&", "||", "^^"):
        return BOOL if left == right == BOOL else None
    if sign in ("==", "!="):
        return BOOL if left == right and left.base not in (Base.VOID, Base.SAMPLER) else None
    if sign in ("<<", ">>"):
        fits = left.base in INTEGERS and right.base in INTEGERS and right.rows in (1, left.rows)
        return left if fits else None
    if left.base is not right.base:
        return None
    if left.base not in (INTEGERS if sign in INTEGER_OPERATORS else NUMBERS):
        return None
    if sign in ("<", ">", "<=", ">="):
        return BOOL if left.size == right.size == 1 else None
    if left.size == 1 or right.size == 1:
        return right if left.size == 1 else left
    if sign == "*" and (left.is_matrix or right.is_matrix):
        return _product_type(left, right)
    return left if left == right else None


def _product_type(left: GlslType, right: GlslType) -> GlslType | None:
    if not left.is_matrix:
        return vector(Base.FLOAT, right.columns) if left.rows == right.rows else None
    if left.columns != right.rows:
        return None
    return matrix(right.columns, left.rows) if right.is_matrix else vector(Base.FLOAT, left.rows)


def can_construct(kind: GlslType, arguments: list[GlslType]) -> bool:
    """For a scalar, a vector or a matrix."""
    if kind.base not in BASIC or not arguments or any(a.base not in BASIC for a in arguments):
        return False
    if len(arguments) == 1 and arguments[0].size == 1:
        return True
    if kind.is_matrix and any(each.is_matrix for each in arguments):
        return len(arguments) == 1
    total = sum(each.size for each in arguments)
    return total - arguments[-1].size < kind.size <= total
