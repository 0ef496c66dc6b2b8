"""What an assembly language must tell the shared register machine: its spelling and its rules.

Each program carries its own dialect, so the two stages of a pair need not share one. The defaults
are ARB's, which has the fewest restrictions.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import MappingProxyType

from codemotion.languages.assembly.opcodes import ARB_OPCODES, Form, Lanes
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    Destination,
    Instruction,
    Operand,
    Register,
)
from codemotion.languages.assembly.revision import MovingComments, Revision
from codemotion.source import Source, Stage

Reader = Callable[[Source, int], AssemblyProgram]  # of the program whose header is at an offset


class AssemblyDialect(ABC):
    comment_marks: tuple[str, ...] = ("#",)  # each starts a comment to the end of the line
    is_stored_as_text = True  # if not, a comment is not the author's, and a new one would be lost
    comments: re.Pattern[str] | None = None  # finds a comment of any kind, if there are others
    target = "generic"  # the default
    limits: Mapping[str, int] = MappingProxyType({})  # the language's own, by resource
    reserved_words: Collection[str] = ()
    interpolators = 8  # `carrier` has an answer for the numbers below this
    attribute_usages: Mapping[str, str] = MappingProxyType({})  # where a name does not say

    # What programs can count on.
    starts_at_zero = False  # temporaries and addresses; vertex outputs then start at (0, 0, 0, 1)
    zero_absorbs = False  # zero times anything is zero, even infinity
    zero_may_absorb = False  # it does on the usual hardware, and programs rely on that
    names_shadow_lookups = True  # otherwise the bound texture decides whether a lookup compares
    fog_w = 1.0  # the fog input is (f, 0, 0, fog_w)
    clamps_colors = True  # between the stages
    reads_state = True  # fixed-function state, such as matrices
    has_fixed_fog = False  # fixed hardware reads the fog output, whatever the fragment program does

    # What new code may be made of.
    vertex_opcodes: Collection[str] = frozenset(
        name for name, opcode in ARB_OPCODES.items() if Stage.VERTEX in opcode.stages
    )
    has_literals = True  # otherwise the host has to upload the numbers in new vertex code
    swizzles: Collection[Lanes] | None = None  # if only some exist; they must include xxxx to wwww
    temporary_prefix = ""  # if set, temporaries are numbered under it and never declared
    keeps_declarations = False  # even those that a rewrite leaves unused

    def __init__(self, read: Reader, stage: Stage) -> None:
        self.read = read
        self.stage = stage

    @abstractmethod
    def carrier(self, number: int) -> Register:
        """The register, used so far or not, that has the semantic TEXCOORD `number`."""

    @abstractmethod
    def spare_parameters(self) -> Iterator[Register]:
        """An endless series of slots for uploads, best first. The caller skips those in use."""

    @abstractmethod
    def parameter(self, name: str, stage: Stage) -> Register | None:
        """The parameter that a binding names, if it is one."""

    @abstractmethod
    def spell_mnemonic(self, instruction: Instruction) -> str: ...

    @abstractmethod
    def spell_operand(self, operand: Operand, form: Form) -> str: ...

    @abstractmethod
    def spell_destination(self, destination: Destination) -> str: ...

    @abstractmethod
    def spell_instruction(self, instruction: Instruction) -> str: ...

    def within_own_limits(self, limits: Mapping[str, int]) -> dict[str, int]:
        return {**limits, **{n: min(own, limits.get(n, own)) for n, own in self.limits.items()}}

    def takes_uploads(self, program: AssemblyProgram) -> bool:
        """Whether a slot can be spared. With relative addressing, the program may read any."""
        return True

    def slots(self, instruction: Instruction) -> int:
        """How much it counts against the limits on instructions."""
        return int(instruction.opcode.name != "LABEL")

    def recount(self, instructions: Sequence[Instruction]) -> dict[str, int]:
        """The counts for which the language has other rules than ARB."""
        return {}

    def legalized(self, instructions: Sequence[Instruction]) -> Sequence[Instruction]:
        """Applies rules of the dialect's own, such as giving new literals a register.

        It runs on virtual registers, after missing opcodes have been expanded and before the
        copies that the methods below ask for are inserted.
        """
        return instructions

    def clobbers_early(self, instruction: Instruction) -> bool:
        """Whether its destination must be another register than its sources."""
        return False

    def port(self, register: Register) -> str | None:
        """Its read port, if it has one. An instruction reads one register through each."""
        return None

    def share_a_port(self, registers: Collection[Register]) -> bool:
        """Whether these may be read together through one port."""
        return False

    def accepts_operand(self, instruction: Instruction, number: int) -> bool:
        """If not, it is read through a copy: a temporary with no swizzle or modifier."""
        return True

    def accepts_result(self, instruction: Instruction) -> bool:
        """Whether the opcode can have this destination, mask and saturation."""
        return True

    def rewritten(
        self, revision: Revision, moving: MovingComments | None
    ) -> AssemblyProgram | None:
        """The new program, for a dialect that is not rewritten by `edits_for` alone."""
        return None
