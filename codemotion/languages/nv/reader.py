"""Reads NV_vertex_program and NV_fragment_program text into the shared register machine.

A program obeys the specifications' semantic rules. Its length and its number of registers are
left to the target, so that a program which is too large can still be made to fit.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from codemotion.languages.assembly.control_flow import check_structure
from codemotion.languages.assembly.opcodes import OPCODES, Form
from codemotion.languages.assembly.opengl.nv_instructions import (
    ADDRESS_WRITERS,
    ONE_CODE,
    UNPACKS,
    operand_nodes,
    read_condition,
    with_condition,
)
from codemotion.languages.assembly.passes.legalization import ports_suffice
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    Condition,
    Instruction,
    ProgramOptions,
    RegFile,
)
from codemotion.languages.nv.dialect import NvDialect
from codemotion.languages.nv.grammar import parse_program
from codemotion.languages.nv.operands import NvOperandReader
from codemotion.languages.nv.profiles import NvProfile, profile_for
from codemotion.source import Source, Span, Stage
from codemotion.source.syntax import Node, Passage
from codemotion.source.wording import did_you_mean, quoted

_INVARIANT = "NV_position_invariant"

_dialect_for = cache(NvDialect)


def read(source: Source, start: int) -> AssemblyProgram:
    """The program whose header is at offset `start`. Whatever follows its END is not looked at."""
    passage = Passage(source, start)
    tree = parse_program(passage)
    header, *statements, end = tree.children
    reader = _InstructionReader(profile := profile_for(str(header)), passage)
    options = [statement for statement in statements if statement.data == "option"]
    for option in options:
        name = option.children[1]
        if name != _INVARIANT or header in ("!!VP1.0", "!!FP1.0"):
            raise passage.error(f"{header} has no option {quoted(name)}", name)
    declarations, instructions = [], []
    for statement in statements[len(options) :]:
        if statement.data == "naming":
            declarations.append(reader.operands.declare(statement))
        else:
            instructions.append(reader.instruction(statement, is_invariant=bool(options)))
    check_structure(instructions, source)
    written = reader.outputs(instructions, end)
    is_placed = profile.stage is Stage.FRAGMENT or options or "o[HPOS]" in written
    return AssemblyProgram(
        language="nv",
        stage=profile.stage,
        source=source,
        span=passage.span(tree),
        body=Span(passage.span(options[-1] if options else header).end, passage.span(end).start),
        options=ProgramOptions(position_invariant=bool(options)),
        declarations=tuple(declarations),
        instructions=tuple(instructions),
        dialect=_dialect_for(read, profile),
        skip_reason="" if is_placed else "it does not write 'o[HPOS]', so a driver will refuse it",
        is_refused=not is_placed,
    )


class _InstructionReader:
    def __init__(self, profile: NvProfile, passage: Passage) -> None:
        self._profile = profile
        self._passage = passage
        self.operands = NvOperandReader(profile, passage)

    def instruction(self, statement: Node, *, is_invariant: bool) -> Instruction:
        passage, profile, dialect = self._passage, self._profile, _dialect_for(read, self._profile)
        if statement.data == "label":
            if "BRA" not in profile.mnemonics:
                raise passage.error(f"{profile.header} has no labels", statement)
            label = str(statement.children[0])
            return Instruction(
                OPCODES["LABEL"], None, (), span=passage.span(statement), label=label
            )
        instruction = self._operation(statement)
        result, operands = instruction.destination, instruction.operands
        word = statement.children[0]
        if not ports_suffice(instruction, dialect):
            raise passage.error(
                "an instruction can read one attribute and one parameter", statement
            )
        if result and not dialect.accepts_result(instruction):
            where = "w" if word.startswith("RFL") else "a 16-bit register"
            raise passage.error(f"{word} cannot write to {where}", statement)
        if instruction.opcode.name in UNPACKS and operands[0].register.half:
            raise passage.error(f"{word} cannot read a 16-bit register", statement)
        if is_invariant and result and result.register.name == "o[HPOS]":
            raise passage.error(f"'o[HPOS]' cannot be written under '{_INVARIANT}'", statement)
        if is_invariant and profile.is_first_generation and any(o.relative for o in operands):
            message = f"{profile.header} has no relative addressing under '{_INVARIANT}'"
            raise passage.error(message, statement)
        return instruction

    def outputs(self, instructions: Sequence[Instruction], end: Node) -> set[str]:
        results = (each.destination.register for each in instructions if each.destination)
        written = {register.name for register in results if register.file is RegFile.OUTPUT}
        if self._profile.stage is Stage.FRAGMENT and not written:
            raise self._passage.error("the program must write a result, such as 'o[COLR]'", end)
        if written >= {"o[COLR]", "o[COLH]"}:
            raise self._passage.error("a program cannot write both 'o[COLR]' and 'o[COLH]'", end)
        return written

    def _operation(self, statement: Node) -> Instruction:
        passage, profile, reader = self._passage, self._profile, self.operands
        word = statement.children[0]
        if word not in profile.mnemonics:
            hint = did_you_mean(word, profile.mnemonics)
            raise passage.error(f"{profile.header} has no instruction {quoted(word)}{hint}", word)
        bare = with_condition(profile.mnemonics[word], statement, self._condition, passage)
        opcode, form = bare.opcode, bare.opcode.form
        nodes = operand_nodes(opcode, statement, passage)
        if form is Form.KILL:
            if bare.condition:
                raise passage.error("KIL takes its test with no parentheses", statement)
            return replace(bare, condition=self._condition(self._words(nodes[0])))
        if form is Form.FLOW:
            label, *others = self._words(nodes[0]) if nodes else [""]
            if others:
                raise passage.expected("a label", nodes[0])
            return replace(bare, label=str(label))
        result = reader.destination(nodes[0], address=opcode.name in ADDRESS_WRITERS)
        if opcode.name == "ARA":
            sources = [reader.whole_address(nodes[1])]
        else:
            scalar = form in (Form.SCALAR, Form.ADDRESS)
            sources = [reader.source(node, scalar=scalar) for node in nodes[1 : 1 + opcode.arity]]
        sampler = reader.sampler(*nodes[-2:]) if form is Form.LOOKUP else None
        return replace(bare, destination=result, operands=tuple(sources), sampler=sampler)

    def _words(self, node: Node) -> list[Node]:
        """An operand that is just a name, and perhaps a suffix."""
        base, *suffix = node.children
        if isinstance(base, str) or base.data != "register" or len(base.children) > 1:
            raise self._passage.expected("a name", node)
        return [*base.children, *suffix]

    def _condition(self, words: Sequence[Node]) -> Condition:
        if self._profile.is_first_generation:
            raise self._passage.error(f"{self._profile.header} has no conditions", words[0])
        return read_condition(words, ONE_CODE, ["xyzw"], self._passage)
