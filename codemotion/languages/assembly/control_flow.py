"""The control-flow graph, and the rules that blocks and labels must obey."""

from collections.abc import Iterator, Sequence
from functools import cache

from codemotion.languages.assembly.opcodes import Form
from codemotion.languages.assembly.program import Instruction, RegFile, Test
from codemotion.source import ShaderError, Source
from codemotion.source.wording import quoted

DEEPEST_CALL = 4  # one more ends the program at once, on every chip that has calls
MOST_BRANCHING_INSTRUCTIONS = 8192

_ENDS = {"IF": "ENDIF", "IF_COMPARE": "ENDIF", "ELSE": "ENDIF", "LOOP": "ENDLOOP", "REP": "ENDREP"}
_PLAIN_RESULTS = (RegFile.TEMPORARY, RegFile.OUTPUT, RegFile.ADDRESS)
_LOOPS = ("LOOP", "REP")
_BREAKS = ("BRK", "BRK_COMPARE")


def is_straight_line(instructions: Sequence[Instruction]) -> bool:
    """Whether every instruction runs once, in order, and writes just what it names."""
    for each in instructions:
        if each.condition or each.sets or each.opcode.form is Form.FLOW:
            return False
        if each.opcode.name == "ARA" or (
            each.destination and each.destination.register.file not in _PLAIN_RESULTS
        ):
            return False
    return True


def check_structure(instructions: Sequence[Instruction], source: Source) -> None:
    def fault(message: str, instruction: Instruction) -> ShaderError:
        assert instruction.span
        return ShaderError.at(message, source, instruction.span)

    if len(instructions) > MOST_BRANCHING_INSTRUCTIONS and not is_straight_line(instructions):
        limit = f"the limit of {MOST_BRANCHING_INSTRUCTIONS:,} instructions"
        raise fault(f"a program with conditions or branches has more than {limit}", instructions[0])
    labels: set[str] = set()
    blocks: list[Instruction] = []
    for each in instructions:
        name = each.opcode.name
        innermost = blocks[-1].opcode.name if blocks else ""
        if name == "LABEL":
            if each.label in labels:
                raise fault(f"the label {quoted(each.label)} is already defined", each)
            if blocks:
                raise fault("a label cannot stand inside a block", each)
            labels.add(each.label)
        elif name in _BREAKS and not any(block.opcode.name in _LOOPS for block in blocks):
            raise fault("a break must be inside a loop", each)
        elif name == "ELSE" or name in _ENDS.values():
            if not (innermost.startswith("IF") if name == "ELSE" else _ENDS.get(innermost) == name):
                wanted = f"expected {_ENDS[innermost]}" if blocks else "no block is open"
                raise fault(f"{name} is out of place: {wanted}", each)
            blocks.pop()
        if name in _ENDS:
            blocks.append(each)
    if blocks:
        raise fault(f"this block has no {_ENDS[blocks[-1].opcode.name]}", blocks[-1])
    for each in instructions:
        if each.label and each.label not in labels:
            raise fault(f"the label {quoted(each.label)} is not defined", each)


class ControlFlowGraph:
    """Positions index the instructions; the one past the last stands for the program's end.

    A return is taken to lead to every caller of its subroutine. That adds paths, and loses none.
    """

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self._instructions = instructions
        self._end = len(instructions)
        names = [each.opcode.name for each in instructions]
        self.labels = {instructions[at].label: at for at, n in enumerate(names) if n == "LABEL"}
        self.entry = self.labels.get("main", 0)
        # From an IF to its ELSE or ENDIF, an ELSE to its ENDIF, a break to the start of its loop,
        # and either end of a loop to the other.
        self.partner: dict[int, int] = {}
        blocks: list[int] = []
        for at, name in enumerate(names):
            if name in _BREAKS:
                self.partner[at] = next(b for b in reversed(blocks) if names[b] in _LOOPS)
            elif name == "ELSE" or name in _ENDS.values():
                self.partner[opener := blocks.pop()] = at
                if names[opener] in _LOOPS:
                    self.partner[at] = opener
            if name in _ENDS:
                blocks.append(at)
        self._routine = cache(self._reached_from)
        self.successors = [list(self._next(at)) for at in range(self._end)]
        calls = [at for at, name in enumerate(names) if name == "CAL"]
        self.exits = {
            at for at in self._routine(self.entry) if at == self._end or names[at] == "RET"
        }
        for at in self.exits - {self._end}:
            self.successors[at].append(self._end)
        callers: dict[int, list[int]] = {}
        for call in calls:
            self.successors[call] = [self._callee(call), *[call + 1] * self._may_pass(call)]
            callers.setdefault(self._callee(call), []).append(call + 1)
        for callee, returns in callers.items():
            for at in self._routine(callee):
                if at == self._end:
                    self.exits.add(at)
                elif names[at] == "RET":
                    self.successors[at] += returns

    def may_overflow(self) -> bool:
        starts = {self.entry}
        for _ in range(DEEPEST_CALL + 1):
            reached = {at for start in starts for at in self._routine(start) if at < self._end}
            calls = (at for at in reached if self._instructions[at].opcode.name == "CAL")
            starts = set(map(self._callee, calls))
        return bool(starts)

    def _callee(self, call: int) -> int:
        return self.labels[self._instructions[call].label]

    def _may_pass(self, at: int) -> bool:
        condition = self._instructions[at].condition
        return condition is not None and condition.test is not Test.TR

    def _next(self, at: int) -> Iterator[int]:
        """Within one routine: a call leads on to the next instruction, and a return nowhere."""
        instruction = self._instructions[at]
        name = instruction.opcode.name
        if name == "BRA":
            yield self.labels[instruction.label]
        elif name in _BREAKS:
            yield self.partner[self.partner[at]] + 1
        elif at in self.partner:
            yield self.partner[at] + 1
        if name != "ELSE" and (name not in ("BRA", "BRK", "RET") or self._may_pass(at)):
            yield at + 1

    def _reached_from(self, start: int) -> set[int]:
        reached, pending = {start}, [start]
        while pending:
            if (at := pending.pop()) < self._end:
                new = set(self._next(at)) - reached
                reached |= new
                pending += new
        return reached
