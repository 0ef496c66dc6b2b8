"""Flow control, as a GLSL function `run` that executes the whole program.

Blocks become GLSL's own `if` and `for`, and subroutines become functions. GLSL has no recursion,
so a subroutine has a function for each depth at which it is called.

NV's vertex programs have no blocks, but may jump anywhere. One that does is cut at its labels and
branches, and a loop picks the piece that a counter names, until the specification's limit on
executed instructions ends it.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from codemotion.languages.assembly.drawing.to_glsl.instructions import InstructionTranslator
from codemotion.languages.assembly.opcodes import Form
from codemotion.languages.assembly.program import Instruction

_CALL_DEPTH = 4  # a deeper call ends the program
_MOST_ITERATIONS = 255
_MOST_EXECUTED = 65536  # NV_vertex_program2, section 2.14.2.3
_NEED_DISPATCH = {"BRA", "PUSHA", "POPA"}
_TRANSFERS = ("BRA", "CAL", "RET", "PUSHA", "POPA")  # each may leave the straight path
_PUSH = "returns = ivec4({}, returns.xyz); depth++;"
_POP = "returns = returns.yzww; depth--;"
_PUSH_ADDRESS = "addresses = mat4({}, addresses[0], addresses[1], addresses[2]);"
_POP_ADDRESS = """vec4 result = addresses[0];
addresses = mat4(addresses[1], addresses[2], addresses[3], vec4(0.0));"""


def functions(instructions: Sequence[Instruction], translator: InstructionTranslator) -> list[str]:
    labels = {i.label: n for n, i in enumerate(instructions) if i.opcode.name == "LABEL"}
    if any(instruction.opcode.name in _NEED_DISPATCH for instruction in instructions):
        return list(_dispatch(instructions, labels, translator))
    routines = _Routines(instructions, labels, translator)
    entry = routines.function(labels.get("main", 0), 0)
    return ["bool has_ended = false;", *routines.lines, f"void run() {{ {entry}(); }}"]


class _Routines:
    def __init__(
        self,
        instructions: Sequence[Instruction],
        labels: dict[str, int],
        translator: InstructionTranslator,
    ) -> None:
        self._instructions, self._labels, self._translator = instructions, labels, translator
        self._defined: set[str] = set()
        self.lines: list[str] = []

    def function(self, start: int, depth: int) -> str:
        name = f"from{start}_depth{depth}"
        if name not in self._defined:
            self._defined.add(name)
            body = list(self._body(start, depth))  # defines its callees first
            self.lines += f"void {name}() {{", *body, "}"
        return name

    def _body(self, start: int, depth: int) -> Iterator[str]:
        translator = self._translator
        restores: list[str] = []  # for each open block, what puts back the outer loop's counter
        for n, instruction in enumerate(self._instructions[start:], start):
            if instruction.opcode.form is not Form.FLOW:
                yield translator.block(instruction)
                continue
            triggered = translator.triggered(instruction)
            match instruction.opcode.name:
                case "IF" | "IF_COMPARE":
                    restores.append("")
                    yield f"if ({triggered}) {{"
                case "ELSE":
                    yield "} else {"
                case "REP" | "LOOP":
                    yield from self._loop(instruction, n, restores)
                case "ENDIF" | "ENDREP" | "ENDLOOP":
                    yield f"}} {restores.pop()}"
                case "BRK" | "BRK_COMPARE":
                    yield f"if ({triggered}) break;"
                case "CAL" if depth < _CALL_DEPTH:
                    callee = self.function(self._labels[instruction.label], depth + 1)
                    yield f"if ({triggered}) {{ {callee}(); if (has_ended) return; }}"
                case "CAL":
                    yield f"if ({triggered}) {{ has_ended = true; return; }}"
                case "RET" if restores or instruction.condition:
                    yield f"if ({triggered}) {{ {' '.join(reversed(restores))} return; }}"
                case "RET":
                    return
        yield "has_ended = true;"

    def _loop(self, instruction: Instruction, n: int, restores: list[str]) -> Iterator[str]:
        yield f"vec4 loop{n} = floor({self._translator.operand(instruction.operands[0])});"
        counter = instruction.destination and self._translator.variables.name(
            instruction.destination.register
        )
        if counter:
            yield f"vec4 outer{n} = {counter};"
        restores.append(f"{counter} = outer{n};" if counter else "")
        count = f"int(clamp(loop{n}.x, 0.0, {_MOST_ITERATIONS}.0))"
        yield f"for (int turn{n} = 0; turn{n} < {count}; turn{n}++) {{"
        if counter:
            yield f"{counter} = vec4(loop{n}.y + float(turn{n}) * loop{n}.z);"


def _dispatch(
    instructions: Sequence[Instruction], labels: dict[str, int], translator: InstructionTranslator
) -> Iterator[str]:
    """An entry of the stack is an instruction's number, or else -1 and an address register.

    The stack shifts instead of being indexed: softpipe stores with one index for four vertices.
    """
    end = len(instructions)
    after = (n + 1 for n, each in enumerate(instructions) if each.opcode.name in _TRANSFERS)
    starts = sorted({0, end, *labels.values(), *after})
    yield "void run() {"
    yield f"int next = {labels.get('main', 0)}, executed = 0, depth = 0;"
    yield "ivec4 returns = ivec4(0); mat4 addresses = mat4(0.0);"
    yield f"while (next < {end} && executed < {_MOST_EXECUTED}) {{"
    for start, stop in pairwise(starts):
        piece = [each for each in instructions[start:stop] if each.opcode.name != "LABEL"]
        yield f"if (next == {start}) {{ next = {stop}; executed += {len(piece)};"
        for instruction in piece:
            if instruction.opcode.name in _TRANSFERS:
                yield _transfer(instruction, labels.get(instruction.label, end), end, translator)
            elif instruction.opcode.form is not Form.FLOW:
                yield translator.block(instruction)
        yield "}"
    yield "}}"


def _transfer(
    instruction: Instruction, target: int, end: int, translator: InstructionTranslator
) -> str:
    """Misuse of the stack ends the program."""

    def unless(misuse: str, *steps: str) -> str:
        return f"if ({misuse}) next = {end}; else {{ {' '.join(steps)} }}"

    is_full = f"depth == {_CALL_DEPTH}"
    match instruction.opcode.name:
        case "PUSHA":
            value = translator.operand(instruction.operands[0])
            return unless(is_full, _PUSH.format(-1), _PUSH_ADDRESS.format(value))
        case "POPA":
            misuse = "depth == 0 || returns.x >= 0"
            return unless(misuse, _POP, _POP_ADDRESS, translator.store(instruction))
        case "CAL":
            action = unless(is_full, _PUSH.format("next"), f"next = {target};")
        case "RET":
            action = unless("depth == 0 || returns.x < 0", "next = returns.x;", _POP)
        case _:
            action = f"next = {target};"
    return f"if ({translator.triggered(instruction)}) {{ {action} }}"
