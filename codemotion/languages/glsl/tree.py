"""One stage of a shader in one configuration, preprocessed, with names and types resolved.

Nodes compare by identity. Each knows where it is in the original text, macros included.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from functools import cache
from typing import NamedTuple, get_args

from codemotion.languages.glsl.types import GlslType, Precision
from codemotion.source import Source, Span, Stage

SWITCH = "#"  # in a `Configuration`, what the name of a switch starts with
UNCOMMENTED = f"{SWITCH}//"  # the key of a directive that a user has taken out of its comment
HIGH_PRECISION = "GL_FRAGMENT_PRECISION_HIGH"
# Nearly every libretro file tests these, and its declarations depend on them.
COMMON_FLAGS = frozenset({"PARAMETER_UNIFORM", HIGH_PRECISION})
_UNPLACED = Span(0, 0)  # a node's span until the checker records it


class Expansion(NamedTuple):
    """One use of a macro. Spans are in the main file."""

    invocation: Span  # the name and any arguments, within the enclosing text
    arguments: tuple[Span, ...]
    body: Span  # in the macro's definition
    parameters: tuple[tuple[Span, int], ...]  # each mention of one in the body, with its number


class Place(NamedTuple):
    """Text that can be edited to change a node.

    With no expansions, `span` is ordinary text, which may hold whole macro invocations or lie in
    a macro's argument. Otherwise it is in the body of the last expansion; the first is invoked in
    ordinary text, and each later one in the body of the one before. Writing those invocations out,
    with `span` replaced, changes the nodes that have this place and nothing else.
    """

    span: Span
    expansions: tuple[Expansion, ...] = ()


class Storage(Enum):
    LOCAL = auto()
    PARAMETER = auto()
    GLOBAL = auto()
    UNIFORM = auto()
    INPUT = auto()  # `attribute`, `in`, and `varying` in a fragment shader
    OUTPUT = auto()  # `out`, and `varying` in a vertex shader


@dataclass(eq=False)
class Variable:
    name: str
    type: GlslType
    storage: Storage
    precision: Precision = Precision.NONE  # with the default applied
    # As written, among: const in out inout flat smooth noperspective centroid invariant.
    qualifiers: frozenset[str] = frozenset()
    location: int | None = None
    block: str = ""  # the interface block that it is a member or an instance of
    span: Span | None = None  # of its name; None if it is built in
    # What else the linker or the host sees of its declaration, such as `std140` or `binding=2`.
    layout: tuple[str, ...] = ()

    @property
    def is_writable(self) -> bool:
        is_given = self.storage in (Storage.UNIFORM, Storage.INPUT)
        return not is_given and "const" not in self.qualifiers

    def precision_of(self, vector: str) -> Precision:
        """That of one of its vectors, such as `lights[0].color`."""
        type_, precision = self.type.without_array, self.precision
        for label in vector.split(".")[1:]:
            number = [name for name, _ in type_.fields].index(label)
            precision = type_.member_precision(number) or precision
            type_ = type_.fields[number][1].without_array
        return precision

    @property
    def linked_name(self) -> str:
        """Blocks are matched by their own name, whatever the instance is called in each stage."""
        is_instance = self.block and self.type.without_array.name == self.block
        return self.block if is_instance else self.name


@dataclass(eq=False, kw_only=True)
class Node:
    # For messages: the smallest ordinary text of the main file that it comes from.
    span: Span = _UNPLACED
    # None if no edit can change it alone: it comes from an included file or from pasted tokens,
    # straddles a macro's edge or a conditional directive, or is an implicit conversion.
    place: Place | None = None


@dataclass(eq=False, kw_only=True)
class Expression(Node):
    """Parentheses make no node, but are inside the place of the expression that they enclose."""

    type: GlslType
    # One of its own tokens (not a child's) could be or mean something else under other macros.
    is_open: bool = False


@dataclass(eq=False)
class Literal(Expression):
    value: float | int | bool
    adjustable_name: str = ""  # set if it is part of a macro that may be given another value


@dataclass(eq=False)
class Name(Expression):
    variable: Variable


@dataclass(eq=False)
class Swizzle(Expression):
    operand: Expression
    lanes: tuple[int, ...]


@dataclass(eq=False)
class Member(Expression):
    operand: Expression
    number: int  # among the struct's fields

    @property
    def precision(self) -> Precision:
        own = self.operand.type.member_precision(self.number)
        # A built-in struct has one precision for all its members.
        return own or (self.operand.variable.precision if isinstance(self.operand, Name) else own)


@dataclass(eq=False)
class Index(Expression):
    operand: Expression  # an array, a matrix or a vector
    index: Expression


Access = Swizzle | Member | Index  # of a part of its operand


@dataclass(eq=False)
class Unary(Expression):
    operator: str  # + - ! ~
    operand: Expression


@dataclass(eq=False)
class Binary(Expression):
    operator: str  # any but the assignments; the comma too
    left: Expression
    right: Expression


@dataclass(eq=False)
class Conditional(Expression):
    condition: Expression
    if_true: Expression
    if_false: Expression


@dataclass(eq=False)
class Assignment(Expression):
    operator: str  # the arithmetic part: empty for `=`, `+` for `+=`
    target: Expression
    value: Expression


@dataclass(eq=False)
class Increment(Expression):
    amount: int  # 1 or -1
    target: Expression
    is_prefix: bool


@dataclass(eq=False)
class Construct(Expression):
    """A constructor. Implicit conversions are spelled out as these."""

    arguments: tuple[Expression, ...]


@dataclass(eq=False)
class Builtin(Expression):
    name: str  # as called, after macros: `texture2D` is not renamed to `texture`
    arguments: tuple[Expression, ...]


@dataclass(eq=False)
class Call(Expression):
    function: "Function" = field(repr=False)
    arguments: tuple[Expression, ...]
    name_place: Place | None = None


@dataclass(eq=False, kw_only=True)
class Statement(Node):
    """Its place includes its semicolon or closing brace."""


@dataclass(eq=False)
class Declarator(Node):
    """From the variable's name to the end of its initializer."""

    variable: Variable
    initializer: Expression | None


@dataclass(eq=False)
class Declaration(Statement):
    declarators: tuple[Declarator, ...]  # none for a bare struct or a precision statement
    defines_type: bool = False


@dataclass(eq=False)
class Evaluate(Statement):
    expression: Expression | None  # None for an empty statement


@dataclass(eq=False)
class Block(Statement):
    statements: tuple[Statement, ...]


@dataclass(eq=False)
class If(Statement):
    condition: Expression
    then: Statement
    otherwise: Statement | None


@dataclass(eq=False)
class Loop(Statement):
    """`for`, `while` and `do`. A condition that declares a variable becomes an assignment."""

    start: Statement | None
    condition: Expression | None
    step: Expression | None
    body: Statement
    tests_first: bool = True


@dataclass(eq=False)
class Case(Statement):
    label: int | None  # None for `default`


@dataclass(eq=False)
class Switch(Statement):
    selector: Expression
    statements: tuple[Statement, ...]  # with a `Case` for each label


@dataclass(eq=False)
class Jump(Statement):
    keyword: str  # return, break, continue or discard
    value: Expression | None = None


@dataclass(eq=False)
class Function(Node):
    """One overload. Its place is its definition; prototypes refer to the same object."""

    name: str
    returns: GlslType
    parameters: tuple[Variable, ...]
    body: Block = field(repr=False)
    name_place: Place | None = None
    has_prototype: bool = False
    # The default for float where it starts, which new declarations in front of it would get.
    default_precision: Precision = Precision.NONE
    precision: Precision = Precision.NONE  # of its result


class Configuration(NamedTuple):
    """One way in which a host may compile a shader."""

    version: int  # as `__VERSION__` gives it
    es: bool
    # Each macro that the host decides and the text tests, by name, with None for undefined.
    # GL_ES is not among them; GL_FRAGMENT_PRECISION_HIGH is, if the text tests it.
    # A switch has the key `#NAME`. Its value is the user's edited directive, or None if unedited.
    macros: tuple[tuple[str, str | None], ...] = ()

    def agrees_with(self, other: "Configuration") -> bool:
        """Whether one host could give both: no macro that both list has two values."""
        theirs = dict(other.macros)
        return self[:2] == other[:2] and all(theirs.get(n, v) == v for n, v in self.macros)

    def with_macros(self, macros: Iterable[tuple[str, str | None]]) -> "Configuration":
        return self._replace(macros=tuple(sorted(dict([*self.macros, *macros]).items())))

    def describe(self) -> str:
        defined = [
            f"'{value}'" if name.startswith(SWITCH) else name if value == "1" else f"{name}={value}"
            for name, value in self.macros
            if value is not None
        ]
        version = f"GLSL {'ES ' * self.es}{self.version / 100:.2f}"
        return f"{version} with {', '.join(defined)}" if defined else version


def edits_a_switch(macros: Iterable[tuple[str, str | None]]) -> bool:
    return any(key.startswith(SWITCH) and value for key, value in macros)


def ordinary_span(place: Place | None) -> Span | None:
    """None unless the place is outside every macro's body."""
    return place.span if place and not place.expansions else None


class Macro(NamedTuple):
    """An object-like macro that is defined once and stays so."""

    text: str  # fully expanded, with single blanks between tokens
    defined_at: int  # where its definition ends in the main file


class InactiveEffects(NamedTuple):
    """What inactive text could do, if other values of the open macros put it here."""

    reads: tuple[Variable, ...] = ()
    writes: tuple[Variable, ...] = ()
    stepped: tuple[Variable, ...] = ()  # those whose values may reach a step
    keywords: frozenset[str] = frozenset()  # among: return break continue discard
    steps_arguments: bool = False


class OpenStatements(NamedTuple):
    """A range of a block's statements that other macros would replace. It may be empty."""

    start: int
    end: int
    inactive: InactiveEffects


@dataclass
class OpenText:
    """The parts of a unit that depend on open macros. See `open_macros/dependent_code.py`."""

    expressions: dict[Node, InactiveEffects] = field(default_factory=dict)
    statement_ranges: dict[Node, list[OpenStatements]] = field(default_factory=dict)  # by block
    jumps: set[Node] = field(default_factory=set)  # those that other macros would leave out
    functions: set[Function] = field(default_factory=set)  # likewise
    names: set[str] = field(default_factory=set)  # globals that may be declared otherwise
    locals: set[str] = field(default_factory=set)  # the same within functions
    words: set[str] = field(default_factory=set)  # every name that inactive text could use
    has_precision: bool = False  # it may set a default precision
    unsupported: tuple[str, Span, Source] | None = None  # why it cannot be analysed


class MentionKind(Enum):
    """What `check` must see, though it leaves no node in the tree."""

    TYPE_NAME = auto()  # of a struct or a block
    MEMBER = auto()  # of either
    REPEATED_MEMBER = auto()
    QUALIFIED_MEMBER = auto()  # of a struct, with more than a precision
    NESTED_STRUCT = auto()
    UNSIZED_ARRAY = auto()
    LENGTH_CALL = auto()
    HIDDEN_CALL = auto()  # of a function whose name a variable has taken
    LOCAL_PROTOTYPE = auto()
    REDEFINED_MACRO = auto()  # with another body, and no `#undef` before
    MAYBE_REDEFINED_MACRO = auto()  # the same, under macros that a host or a user may never set
    RESERVED_MACRO = auto()
    REPEATED_MACRO_PARAMETER = auto()
    TEXT_AFTER_DIRECTIVE = auto()
    LATE_DIRECTIVE = auto()  # `#extension` after code, or `#version` after anything


class Mention(NamedTuple):
    syntax: MentionKind
    name: str
    span: Span


@dataclass(eq=False)
class Unit:
    stage: Stage
    declarations: tuple[Declaration, ...]  # the global ones, in order
    functions: tuple[Function, ...]  # those that are defined, in order
    main: Function
    variables: tuple[Variable, ...]  # every global, and the built-in ones that it names
    macros: Mapping[str, Macro]
    # The `#define` of each macro, function-like too, that is defined once and is not open.
    definitions: Mapping[str, Span] = field(default_factory=dict)
    open_text: OpenText = field(default_factory=OpenText)
    compiled: frozenset[Span] = frozenset()  # the main file's text outside untaken branches
    macro_names: frozenset[str] = frozenset()  # all that are, or may be, macros at some point
    global_words: frozenset[str] = frozenset()  # those outside all brackets, once expanded
    # Globals that have a precision qualifier of their own, and the types that have a default.
    qualified: frozenset[str] = frozenset()
    names_highp: bool = False  # other than as a default for floats
    mentions: tuple[Mention, ...] = ()


def children(node: Node) -> list[Node]:
    """A call's function is not among them."""
    kind: type = type(node)
    found: list[Node] = []
    for name in _child_fields(kind):
        value = getattr(node, name)
        if type(value) is tuple:
            found += value
        elif value is not None:
            found.append(value)
    return found


@cache
def _child_fields(kind: type) -> list[str]:
    child_types = (Expression, Statement, Declarator, Block)
    return [
        each.name
        for each in fields(kind)
        if any(part in child_types for part in (each.type, *get_args(each.type)))
    ]


def descendants(node: Node) -> Iterator[Node]:
    """The node itself and everything in it, in no particular order."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += children(current)
