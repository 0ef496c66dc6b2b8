"""The instructions of ARB programs that have one of NVIDIA's options."""

from collections.abc import Sequence
from dataclasses import replace

from codemotion.languages.arb.operands import LOOP_COUNTER, ArbOperandReader
from codemotion.languages.arb.options import Features, mnemonics_for
from codemotion.languages.assembly.opcodes import OPCODES, XYZW, Form, X
from codemotion.languages.assembly.opengl.nv_instructions import (
    ONE_CODE,
    TWO_CODES,
    operand_nodes,
    read_condition,
    with_condition,
)
from codemotion.languages.assembly.program import Condition, Destination, Instruction, RegFile
from codemotion.source import Stage
from codemotion.source.syntax import Node, Passage
from codemotion.source.wording import did_you_mean, quoted

_UNCONDITIONAL = ("ELSE", "ENDIF", "ENDLOOP", "ENDREP", "IF", "KIL", "LOOP", "PUSHA", "REP")


class NvOptionReader:
    def __init__(self, features: Features, operands: ArbOperandReader, passage: Passage) -> None:
        self._stage = features.stage
        self._mnemonics = mnemonics_for(features.stage, features.nv_level)
        self._codes = TWO_CODES if "POPA" in self._mnemonics else ONE_CODE
        self._operands = operands
        self._passage = passage
        self._loops = 0

    def instruction(self, statement: Node) -> Instruction:
        passage, word = self._passage, statement.children[0]
        if statement.data == "label":
            if "CAL" not in self._mnemonics:
                raise passage.error("labels need 'OPTION NV_fragment_program2;'", statement)
            return Instruction(
                OPCODES["LABEL"], None, (), span=passage.span(statement), label=str(word)
            )
        if word not in self._mnemonics:
            hint = did_you_mean(word, self._mnemonics)
            raise passage.error(f"unknown instruction {quoted(word)}{hint}", word)
        bare = with_condition(self._mnemonics[word], statement, self._condition, passage)
        if bare.condition and word in _UNCONDITIONAL:
            raise passage.error(f"{word} takes no condition in parentheses", statement)
        nodes = operand_nodes(bare.opcode, statement, passage)
        if bare.opcode.form in (Form.FLOW, Form.KILL):
            return self._control(bare, *nodes)
        result, sources, sampler = self._operands.operands(bare.opcode, nodes)
        if self._stage is Stage.FRAGMENT and not self._loops and any(s.relative for s in sources):
            raise passage.error("'A0.x' exists only inside a LOOP", statement)
        return replace(bare, destination=result, operands=sources, sampler=sampler)

    def _control(self, instruction: Instruction, node: Node = None) -> Instruction:
        name, reader, passage = instruction.opcode.name, self._operands, self._passage
        self._loops += (name == "LOOP") - (name == "ENDLOOP")
        if node is None:
            return instruction
        path = node.children[0]
        is_path = len(node.children) == 1 and not isinstance(path, str) and path.data == "path"
        words = path.children if is_path else [node]
        if name in ("BRA", "CAL"):
            if not is_path or words[1:]:
                raise passage.expected("a label", node)
            return replace(instruction, label=str(words[0]))
        if name == "IF":
            return replace(instruction, condition=self._condition(words))
        if name == "KIL" and is_path and reader.is_test(words[0]):
            return replace(instruction, opcode=OPCODES["KIL_IF"], condition=self._condition(words))
        if name == "PUSHA":
            return replace(instruction, operands=(reader.whole_address(node),))
        if name == "POPA":
            if (result := reader.destination(node, address=True)).mask != XYZW:
                raise passage.error("POPA must write all four components", node)
            return replace(instruction, destination=result)
        source = reader.source(node, scalar=False)
        if name != "KIL" and (
            source.register.file in (RegFile.TEMPORARY, RegFile.INPUT, RegFile.ARRAY)
        ):
            raise passage.expected("a parameter or a constant", node)
        counter = Destination(LOOP_COUNTER, (X,)) if name == "LOOP" else None
        return replace(instruction, destination=counter, operands=(source,))

    def _condition(self, words: Sequence[Node]) -> Condition:
        alphabets = ["xyzw"] + ["rgba"] * (self._stage is Stage.FRAGMENT)
        return read_condition(words, self._codes, alphabets, self._passage)
