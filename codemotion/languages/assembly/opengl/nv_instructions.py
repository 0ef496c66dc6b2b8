"""What NVIDIA's own languages and its options for ARB programs read alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

from codemotion.languages.assembly.opcodes import OPCODES, XYZW, Form, Lanes, Opcode
from codemotion.languages.assembly.opengl.spelling import PRECISIONS, mnemonic_of
from codemotion.languages.assembly.program import Condition, Instruction, RegFile, Register, Test
from codemotion.source.syntax import Node, Passage

CC, CC1 = Register(RegFile.CONDITION, "CC"), Register(RegFile.CONDITION, "CC1")
# By the digit that follows the C of a mnemonic, or the name of a test.
ONE_CODE = {"": CC}
TWO_CODES = {"": CC, "0": CC, "1": CC1}

COMPARISONS = "SEQ SFL SGE SGT SLE SLT SNE STR"
PACKS = ("PK2H", "PK2US", "PK4B", "PK4UB")
UNPACKS = ("UP2H", "UP2US", "UP4B", "UP4UB")
ADDRESS_WRITERS = ("ARA", "ARL", "ARL_VECTOR", "ARR", "POPA")

_BARE = ("BRK", "ELSE", "ENDIF", "ENDLOOP", "ENDREP", "RET")
_ANY_PRECISION = f"ABS ADD DP2 DP2A DP3 DP4 DPH FLR FRC LRP MAD MAX MIN MOV MUL SUB {COMPARISONS}"
_NO_PRECISION = ("CMP", "TEX", "TXB", "TXD", "TXL", "TXP", *UNPACKS)


def mnemonics(
    opcodes: Iterable[str],
    codes: Mapping[str, Register],
    clamps: Sequence[str] = (),
    has_precisions: bool = False,
) -> dict[str, Instruction]:
    """Every way to write these opcodes, such as MULH_SAT, as an instruction without operands.

    Of two opcodes that are written alike, the later one stays.
    """
    table = {}
    for name in opcodes:
        opcode, word = OPCODES[name], mnemonic_of(name)
        if opcode.form in (Form.FLOW, Form.KILL) or name in PACKS:
            table[word] = Instruction(opcode, None, ())
            continue
        letters = "RHX" if name in _ANY_PRECISION.split() else "" if name in _NO_PRECISION else "RH"
        sets = {"": None, **{f"C{digit}": register for digit, register in codes.items()}}
        endings = () if name in ADDRESS_WRITERS else clamps
        for letter, code, clamp in product(("", *letters * has_precisions), sets, ("", *endings)):
            table[word + letter + code + clamp] = Instruction(
                opcode,
                None,
                (),
                saturate=clamp == "_SAT",
                signed_saturate=clamp == "_SSAT",
                precision=PRECISIONS[letter],
                sets=sets[code],
            )
    return table


def with_condition(
    mnemonic: Instruction, statement: Node, read: Callable[[Node], Condition], passage: Passage
) -> Instruction:
    """The statement without its operands. `read` gets the words between its parentheses."""
    masks = (read(p.children[1:-1]) for p in statement.children[1:-1] if p.data == "condition")
    return replace(mnemonic, span=passage.span(statement), condition=next(masks, None))


def operand_nodes(opcode: Opcode, statement: Node, passage: Passage) -> list[Node]:
    word, *parts, _ = statement.children
    nodes = [part for part in parts if part.data != "condition"]
    count = 1 + opcode.arity + {Form.LOOKUP: 2, Form.EXTENDED_SWIZZLE: 4}.get(opcode.form, 0)
    count = int(word not in _BARE) if opcode.form in (Form.FLOW, Form.KILL) else count
    if len(nodes) != count:
        message = f"{word} takes {count} operand{'s' * (count != 1)}, but has {len(nodes)}"
        raise passage.error(message, statement)
    return nodes


def read_condition(
    words: Sequence[Node], codes: Mapping[str, Register], alphabets: Sequence[str], passage: Passage
) -> Condition:
    """`words` are a test, such as `NE`, and perhaps a swizzle."""
    test, *suffixes = words
    if not isinstance(test, str) or test[:2] not in Test.__members__ or test[2:] not in codes:
        raise passage.expected("a test: EQ, NE, LT, LE, GT, GE, TR or FL", test)
    swizzle: Lanes = XYZW
    for suffix in suffixes:
        is_word = isinstance(suffix, str) and len(suffix) in (1, 4) and len(suffixes) == 1
        letters = next((each for each in alphabets if is_word and not suffix.strip(each)), None)
        if letters is None:
            raise passage.expected("one swizzle of 1 or 4 components", suffix)
        swizzle = tuple(map(letters.index, suffix)) * (4 // len(suffix))
    return Condition(codes[test[2:]], Test[test[:2]], swizzle)
