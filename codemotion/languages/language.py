"""What the rest of the package asks of a language. Everything else about one stays behind these."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from codemotion.ir.graph import Graph, Node, Values
from codemotion.ir.operations import Operation
from codemotion.ir.pass_listing import FunctionOf, PassInputs, PassListing, TexelPlan
from codemotion.ir.plan import Plan, Upload
from codemotion.ir.promises import Assumptions, Promise, TexelAxes
from codemotion.ir.sites import Lowered
from codemotion.proof import SymbolicStage
from codemotion.source import Diagnostic, ShaderError, Source, Span, Stage
from codemotion.targets import Target, Usage
from codemotion.verify import Conditions, Executable, Pair

if TYPE_CHECKING:  # only those who draw load it
    from codemotion.languages.drawing.drawable import Check, Drawable

Stages = tuple[Any, Any]  # a vertex program or None, and a fragment program of its language
MacroValue = str | None  # the text of a definition after its name; None if it is undefined
Texts = tuple[str | None, str]
Varyings = Mapping[object, set[int]]  # the lanes of each, under a key that both stages share


class Program(Protocol):
    """One parsed program, in a file that may hold others."""

    @property
    def language(self) -> str: ...

    @property
    def stage(self) -> Stage: ...

    @property
    def source(self) -> Source: ...

    @property
    def span(self) -> Span: ...

    @property
    def text(self) -> str: ...


class Link(NamedTuple):
    """Two programs of a group that the host binds together, by index."""

    vertex: int | None
    fragment: int


@dataclass(frozen=True)
class Group:
    programs: tuple[Any, ...]  # of one language, and of that language's own type
    links: tuple[Link, ...]
    bystanders: tuple[int, ...] = ()  # fragment programs that share a partner, and stay as they are
    # For each program, parameters that the host may be setting although the text no longer says so.
    reserved: Mapping[int, frozenset[str]] = field(default_factory=dict)
    originals: tuple[Any, ...] = ()  # the programs as the user gave them, if any has changed since
    uploads: tuple[Upload, ...] = ()  # that earlier rounds have asked of the host

    @property
    def members(self) -> list[int]:
        """The programs that the links name, vertex programs first."""
        named = [*(link.vertex for link in self.links), *(link.fragment for link in self.links)]
        return [index for index in dict.fromkeys(named) if index is not None]

    def partners(self, index: int) -> list[int]:
        """Those that a program can count on: none, if it also meets fixed-function vertices."""
        if Link(None, index) in self.links:
            return []
        vertices = [v for v, f in self.links if f == index and v is not None]
        return vertices + [f for v, f in self.links if v == index]


class CannotRewriteError(Exception):
    """A plan could not be spelled. The message completes "left as it is, because"."""


class Draft(Protocol):
    """A plan, worked out far enough to be measured."""

    @property
    def usage(self) -> Sequence[Usage]:
        """For each link."""

    @property
    def uploads(self) -> Sequence[Upload]: ...

    @property
    def promises(self) -> frozenset[Promise]:
        """Those that it relies on, the plan's included."""

    def programs(self) -> tuple[Any, ...]:
        """The group's programs with the edits made, read afresh."""

    def origins(self, index: int, following: "Rewriter") -> Mapping[Span, Span]:
        """For each piece of work in the edited program that was there before, its old span."""

    def deleted(self, index: int) -> Collection[Span]:
        """Work that the language's own clean-up removes, beyond what the plan does."""

    def describe_carrier(self, interpolator: int, lanes: Sequence[int]) -> str: ...


class Rewriter(Protocol):
    """A lowered group."""

    @property
    def lowered(self) -> Lowered: ...

    @property
    def usage(self) -> Sequence[Usage]: ...

    @property
    def texel_axes(self) -> TexelAxes: ...

    def parameter_names(self, index: int) -> frozenset[str]: ...

    def draft(self, plan: Plan) -> Draft: ...


class StandIn(NamedTuple):
    """A vertex program that does what fixed-function vertices do for one fragment program."""

    program: Program
    caveats: tuple[str, ...]
    is_usable: bool = True  # False if fixed function could not have fed the fragment program


STAND_IN_NAME = "<new vertex program>"
FOG_CAVEAT = "Leave the fog source at GL_FRAGMENT_DEPTH: the new vertex program uses eye depth."


class Run(NamedTuple):
    """One way in which a host may compile a pair and its rewrite."""

    label: str  # empty if there is only the one
    original: Pair
    rewritten: Pair | None  # None if it does not compile that way
    # For `Language.symbolic`: the vertex and fragment stage of the original, then of the rewrite.
    stages: tuple[Hashable, ...] = ()


class Inspection(NamedTuple):
    """What `check` reports of a pair, or of one program."""

    usage: Usage
    skipped: Diagnostic | None = None  # set if the usage is only a part of it
    link_faults: tuple[Diagnostic, ...] = ()


class Language(Protocol):
    name: str

    def default_target(self, programs: Sequence[Any]) -> Target: ...

    def turns(self, group: Group) -> Iterable[Group]:
        """The parts of a group that can be improved one after another."""

    def lower(
        self, group: Group, graph: Graph, assumptions: Assumptions, target: Target
    ) -> Rewriter: ...

    def usage(self, vertex: Any | None, fragment: Any | None, target: Target) -> Usage: ...

    def inspect(self, vertex: Any | None, fragment: Any | None, target: Target) -> Inspection: ...

    def varyings(self, program: Any) -> Varyings:
        """What a vertex program writes, or a fragment program reads. It tells which may pair."""

    def executable(self, program: Any) -> Executable: ...

    def runs(self, original: tuple[Any, Any], rewritten: tuple[Any, Any]) -> Iterable[Run]: ...

    def untried_difference(
        self, original: tuple[Any, Any], rewritten: tuple[Any, Any]
    ) -> str | None:
        """A clause that says where they differ in text that no run covers, if they do."""

    def symbolic(self, stage: Any, graph: Graph, conditions: Conditions) -> SymbolicStage:
        """One of a run's `stages`, for the proof. Raises `CannotModelError` if there is none."""

    def resolve(self, pairs: Sequence[tuple[Any, Any]], given: Assumptions) -> Assumptions:
        """Checks the names in the assumptions, and spells them so as to outlast a rewrite."""

    def conditions(self, vertex: Any | None, fragment: Any, assumptions: Assumptions) -> Conditions:
        """The assumptions' constants and texel sizes, in the verifier's terms."""

    def fixed_by_host(self, program: Any) -> Iterable[str]:
        """Duties of the host, for the ways to compile the program that a profile ruled out."""

    def for_any_host(self, program: Any) -> Any:
        """The program read anew, with none of its macros settled by a profile."""

    def stand_in(self, fragment: Any) -> StandIn: ...

    def is_translated(self, program: Any) -> bool:
        """Whether a driver gets a translation to GLSL instead of the program's own text."""

    def driver_texts(self, pairs: Sequence[Stages], target: Target) -> Iterable[Sequence[Texts]]:
        """The pairs as Mesa would get them, in one build for each of the target's versions.

        None of their programs may be translated.
        """

    def drawables(self, pairs: Sequence[Stages], check: "Check") -> Iterable[Sequence["Drawable"]]:
        """The pairs in each build, most general first.

        If there is a choice, only builds in which the first pair passes `check` are given, and
        `ShaderError` is raised if none does.
        """

    def unusual_drawables(
        self, original: Stages, rewritten: Stages, check: "Check"
    ) -> Iterable[Sequence["Drawable"]]:
        """The two in further builds, which a host or a user could choose by changing a macro."""


class Baking(Protocol):
    """Gives uniforms fixed values in the programs of one pair."""

    def unsafe_uniforms(
        self, shaders: tuple[Any, ...], values: Mapping[str, tuple[float, ...]]
    ) -> tuple[frozenset[str], str]: ...

    def without_parameter_lines(
        self, shaders: tuple[Any, ...], names: Collection[str]
    ) -> tuple[Any, ...]: ...

    def with_constants(
        self, shaders: tuple[Any, ...], values: Mapping[str, tuple[float, ...]]
    ) -> tuple[Any, ...]: ...

    def folded(self, shaders: tuple[Any, ...]) -> Iterable[tuple[Any, ...]]: ...

    def possible_uniforms(self, shader: Any, *, samplers: bool = False) -> frozenset[str]: ...

    def words_near_uniform(self, source: Source) -> frozenset[str]: ...


class Dialect(NamedTuple):
    """A version in which a host may compile a pass."""

    version: int
    es: bool
    has_highp: bool = True  # in fragment shaders; OpenGL ES 2 need not


class PassShader(Protocol):
    """The programs of one pass in one dialect. An edit gives the fragment program's new text."""

    listing: PassListing
    operations: frozenset[Operation]  # of which a new pass can be made

    def can_declare(self, uniform: Node) -> bool: ...

    def new_pass(self, plan: TexelPlan, heading: Sequence[str]) -> str: ...

    def reading_new_pass(self, plan: TexelPlan, sampler: str | None) -> str | None: ...

    def without_dead_code(self, edited: str) -> str: ...

    def followed_by(
        self, then: Any, colour: Values, function_of: FunctionOf, is_8_bit: bool, comment: str
    ) -> str | None: ...


class FileMacros(Protocol):
    """What the language says of one file. `glsl/passes/switch_guards.py` describes each member."""

    @property
    def names(self) -> Set[str]: ...

    @property
    def stop(self) -> ShaderError | None: ...

    @property
    def edits(self) -> Mapping[str, Sequence[MacroValue]]: ...

    def compiles(self, dialect: Dialect) -> bool: ...

    def edited(self, values: Mapping[str, MacroValue]) -> Source: ...

    def guarded(
        self, original: Self, allowed: Mapping[str, Sequence[MacroValue]]
    ) -> Source | None: ...


class PassReader(Protocol):
    def macros(self, source: Source, stage: Stage, preprocessing: Any) -> FileMacros: ...

    def dialects(self, fragment: Source, preprocessing: Any) -> list[Dialect]: ...

    def read(
        self,
        vertex: Source,
        fragment: Source,
        preprocessing: Any,
        dialect: Dialect,
        inputs: PassInputs,
    ) -> PassShader | None: ...
