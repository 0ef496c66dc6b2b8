"""The instructions of ARB programs that have one of NVIDIA's options."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from codemotion.languages.arb.operands import LOOP_COUNTER, ArbOperandReader
from codemotion.languages.arb.options import Features
from codemotion.languages.assembly.opcodes import ARB_OPCODES, OPCODES, XYZW, Form, X
from codemotion.languages.assembly.opengl.nv_instructions import (
    COMPARISONS,
    ONE_CODE,
    PACKS,
    TWO_CODES,
    UNPACKS,
    mnemonics,
    read_condition,
)
from codemotion.languages.assembly.program import Condition, Destination, Instruction, RegFile
from codemotion.source import Stage
from codemotion.source.syntax import Node, Passage
from codemotion.source.wording import did_you_mean, quoted

_ADDED = {
    (Stage.VERTEX, 1): f"ARA ARL_VECTOR ARR BRA CAL COS RCC RET SIN SSG {COMPARISONS}",
    (Stage.VERTEX, 2): "POPA PUSHA TEX TXB TXL TXP",
    (Stage.FRAGMENT, 1): f"DDX DDY RFL TXD X2D {COMPARISONS} {' '.join(PACKS + UNPACKS)}",
    (Stage.FRAGMENT, 2): "BRK CAL DIV DP2 DP2A ELSE ENDIF ENDLOOP ENDREP IF LOOP NRM REP RET TXL",
}
_BARE = ("BRK", "ELSE", "ENDIF", "ENDLOOP", "ENDREP", "RET")
_UNCONDITIONAL = ("ELSE", "ENDIF", "ENDLOOP", "ENDREP", "IF", "KIL", "LOOP", "PUSHA", "REP")


@cache
def extended_mnemonics(stage: Stage, level: int) -> dict[str, Instruction]:
    names = [name for name, opcode in ARB_OPCODES.items() if stage in opcode.stages]
    names += (name for each in range(level) for name in _ADDED[stage, each + 1].split())
    if stage is Stage.FRAGMENT:
        return mnemonics(names, ONE_CODE, ["_SAT", "_SSAT"][:level], has_precisions=True)
    return mnemonics(names, TWO_CODES, ["_SAT"]) if level > 1 else mnemonics(names, ONE_CODE)


class NvOptionReader:
    def __init__(self, features: Features, operands: ArbOperandReader, passage: Passage) -> None:
        self._stage = features.stage
        self._mnemonics = extended_mnemonics(features.stage, features.nv_level)
        self._codes = TWO_CODES if "POPA" in self._mnemonics else ONE_CODE
        self._operands = operands
        self._passage = passage
        self._loops = 0

    def instruction(self, statement: Node) -> Instruction:
        passage, reader = self._passage, self._operands
        (word, *parts, _), span = statement.children, passage.span(statement)
        if statement.data == "label":
            if "CAL" not in self._mnemonics:
                raise passage.error("labels need 'OPTION NV_fragment_program2;'", statement)
            return Instruction(OPCODES["LABEL"], None, (), span=span, label=str(word))
        if word not in self._mnemonics:
            hint = did_you_mean(word, self._mnemonics)
            raise passage.error(f"unknown instruction {quoted(word)}{hint}", word)
        opcode = self._mnemonics[word].opcode
        form = opcode.form
        nodes = [part for part in parts if part.data != "condition"]
        masks = [self._condition(p.children[1:-1]) for p in parts if p.data == "condition"]
        if masks and word in _UNCONDITIONAL:
            raise passage.error(f"{word} takes no condition in parentheses", statement)
        bare = replace(self._mnemonics[word], span=span, condition=masks[0] if masks else None)
        count = 1 + opcode.arity + {Form.LOOKUP: 2, Form.EXTENDED_SWIZZLE: 4}.get(form, 0)
        count = int(word not in _BARE) if form in (Form.FLOW, Form.KILL) else count
        if len(nodes) != count:
            message = f"{word} takes {count} operand{'s' * (count != 1)}, but has {len(nodes)}"
            raise passage.error(message, statement)
        if form in (Form.FLOW, Form.KILL):
            return self._control(bare, *nodes)
        result, sources, sampler = reader.operands(opcode, nodes)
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
