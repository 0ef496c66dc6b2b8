"""Reads ARB_vertex_program and ARB_fragment_program text into the shared register machine.

Lark finds the statements. They are then checked in order against the opcode table, the binding
table and the names declared so far, so a program always obeys the specs' semantic rules. It may
still exceed the resource limits of a given driver: those belong to a target.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cache

from codemotion.languages.arb.dialect import ArbDialect
from codemotion.languages.arb.grammar import parse_program
from codemotion.languages.arb.nv_options import NvOptionReader
from codemotion.languages.arb.operands import ArbOperandReader
from codemotion.languages.arb.options import KEYWORDS, mnemonics_for, read_options
from codemotion.languages.arb.scope import Scope
from codemotion.languages.assembly.control_flow import check_structure
from codemotion.languages.assembly.opcodes import Form
from codemotion.languages.assembly.program import AssemblyProgram, Instruction
from codemotion.source import ShaderError, Source, Span, Stage
from codemotion.source.syntax import Node, Passage
from codemotion.source.wording import did_you_mean, quoted

_STAGES = {"!!ARBvp1.0": Stage.VERTEX, "!!ARBfp1.0": Stage.FRAGMENT}

# What follows the opcode, where that is not a destination and the opcode's sources.
_SPECIAL_OPERANDS = {
    Form.KILL: (1, "1 source and no destination"),
    Form.LOOKUP: (4, "a destination, a coordinate, a texture unit and a texture target"),
    Form.EXTENDED_SWIZZLE: (6, "a destination, a source and 4 components"),
}

_dialect_for = cache(ArbDialect)


def read(source: Source, start: int) -> AssemblyProgram:
    """The program whose header is at offset `start`. Whatever follows its END is not looked at."""
    passage = Passage(source, start)

    def check_before_fault(tree: Node, first_word: Node) -> None:
        program = _program(tree, passage)
        stage = program.stage
        is_first = not program.declarations and not program.instructions
        legal = (*KEYWORDS[stage], *mnemonics_for(stage), "END", *["OPTION"] * is_first)
        if first_word is not None and first_word not in legal:
            raise _unknown_instruction(first_word, stage, passage)

    return _program(parse_program(passage, check_before_fault), passage)


def _program(tree: Node, passage: Passage) -> AssemblyProgram:
    header, *statements, end = tree.children
    options = [statement for statement in statements if statement.data == "option"]
    features = read_options([option.children[1] for option in options], _STAGES[header], passage)
    stage, dialect = features.stage, _dialect_for(read, features.stage, features.nv_level)
    scope = Scope(features, passage, dialect.reserved_words)
    operands = ArbOperandReader(features, scope, passage)
    extended = NvOptionReader(features, operands, passage) if features.nv_level else None
    declarations, instructions = [], []
    for statement in statements[len(options) :]:
        if statement.data == "instruction":
            instructions.append(_instruction(statement, stage, operands, passage))
        elif statement.data not in ("nv_instruction", "label"):
            declarations.append(scope.declare(statement))
        elif extended:
            instructions.append(extended.instruction(statement))
        else:
            raise _unknown_instruction(statement.children[0], stage, passage)
    if extended:
        check_structure(instructions, passage.source)
        instructions = [_with_short(scope.short_outputs, each) for each in instructions]
    return AssemblyProgram(
        language="nv" if extended else "arb",
        stage=stage,
        source=passage.source,
        span=passage.span(tree),
        body=Span(passage.span(options[-1] if options else header).end, passage.span(end).start),
        options=features.options,
        declarations=tuple(declarations),
        instructions=tuple(instructions),
        dialect=dialect,
    )


def _with_short(outputs: Collection[str], instruction: Instruction) -> Instruction:
    """An output that is declared SHORT is so under each of its names."""
    result = instruction.destination
    if not (result and result.register.name in outputs):
        return instruction
    short = replace(result, register=result.register._replace(half=True))
    return replace(instruction, destination=short)


def _instruction(
    statement: Node, stage: Stage, reader: ArbOperandReader, passage: Passage
) -> Instruction:
    word, *nodes, _ = statement.children
    if not (mnemonic := mnemonics_for(stage).get(word)):
        raise _unknown_instruction(word, stage, passage)
    opcode = mnemonic.opcode
    count, wanted = _SPECIAL_OPERANDS.get(opcode.form, (1 + opcode.arity, ""))
    if len(nodes) != count:
        wanted = wanted or f"a destination and {opcode.arity} source{'s' * (opcode.arity > 1)}"
        given = f"{len(nodes)} operand{'s' * (len(nodes) > 1)}"
        raise passage.error(f"{word} takes {wanted}, but has {given}", word, nodes[-1])
    span = passage.span(statement)
    if opcode.form is Form.KILL:
        return Instruction(opcode, None, (reader.source(nodes[0], scalar=False),), span=span)
    destination, sources, sampler = reader.operands(opcode, nodes)
    return Instruction(opcode, destination, sources, mnemonic.saturate, sampler, span)


def _unknown_instruction(word: Node, stage: Stage, passage: Passage) -> ShaderError:
    other = Stage.FRAGMENT if stage is Stage.VERTEX else Stage.VERTEX
    if word == "OPTION":
        message = "options must come before all other statements"
    elif word in mnemonics_for(other) or word in KEYWORDS[other]:
        message = f"{quoted(word)} exists in {other} programs, not in {stage} programs"
    else:
        hint = did_you_mean(word, [*KEYWORDS[stage], *mnemonics_for(stage), "OPTION", "END"])
        message = f"unknown instruction {quoted(word)}{hint}"
    return passage.error(message, word)
