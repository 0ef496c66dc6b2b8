"""The rules that every input must obey. A shader that breaks one is refused."""

from collections.abc import Collection

from codemotion.languages.assembly.opcodes import XYZW
from codemotion.languages.d3d9.parsing import ParsedShader
from codemotion.languages.d3d9.profiles import SAMPLER_TYPES
from codemotion.languages.d3d9.statements import Argument, D3dStatement, spell_word
from codemotion.source import ShaderError, Source, Span, Stage
from codemotion.source.wording import quoted

OUTPUTS = ("oPos", "oFog", "oPts", "oD", "oT", "o", "oC", "oDepth")
_VALUES = ("r", "v", "c", "t", "vPos", "vFace")
# For each letter of a mnemonic's shape, the banks that it takes and what to call them.
_ARGUMENTS = {
    "d": (("r", *OUTPUTS), "a temporary or an output"),
    **dict.fromkeys("sxm", (_VALUES, "a temporary, an input or a float constant")),
    "k": (("r", "t", "v"), "a temporary or an input"),
    "t": (("r",), "a temporary"),
    "S": (("s",), "a sampler"),
    "b": (("b", "p"), "a boolean constant or p0"),
    "i": (("i",), "an integer constant"),
    "L": (("aL",), "aL"),
    "l": (("l",), "a label"),
}
_DECLARED = {
    "dcl": (("v", "t", "o", "s", "vPos", "vFace"), "an input, an o# output or a sampler"),
    "def": (("c",), "a float constant"),
    "defi": _ARGUMENTS["i"],
    "defb": (("b",), "a boolean constant"),
}
_PORTS = {"c": "constant", "v": "v# input", "t": "t# input"}


def check(shader: ParsedShader, source: Source) -> None:
    """Raises `ShaderError` at the first fault."""
    checker = _Checker(shader, source)
    for statement in shader.statements:
        checker.statement(statement)


def declares_inputs(shader: ParsedShader) -> bool:
    """A Direct3D 8 vertex shader does not: its host says what each v# holds."""
    return shader.profile.major > 1 or any(s.mnemonic.name == "dcl" for s in shader.statements)


class _Checker:
    def __init__(self, shader: ParsedShader, source: Source) -> None:
        self._profile = shader.profile
        self._source = source
        self._must_declare = _DECLARED["dcl"][0] if declares_inputs(shader) else ()
        self._declared: dict[str, set[int]] = {}
        self._semantics: set[object] = set()
        self._has_begun = False

    def _require(self, holds: object, message: str, span: Span) -> None:
        if not holds:
            raise ShaderError.at(message, self._source, span)

    def _expect(self, argument: Argument, banks: Collection[str], what: str) -> None:
        self._require(
            argument.bank in banks, f"expected {what}, found {argument.name}", argument.span
        )

    def statement(self, statement: D3dStatement) -> None:
        mnemonic = statement.mnemonic
        self._modifiers(statement)
        if mnemonic.is_declaration:
            self._declaration(statement)
            return
        self._has_begun = True
        for argument, letter in zip(statement.arguments, mnemonic.shape, strict=True):
            self._expect(argument, *self._wanted(statement, letter))
            self._argument(argument, letter)
            fits = argument.number + mnemonic.rows <= self._profile.registers[argument.bank]
            message = "the matrix runs past the last register"
            self._require(fits or letter != "m", message, argument.span)
        if predicate := statement.predicate:
            self._expect(predicate, ("p",), "p0")
            self._argument(predicate, "p")
        self._ports(statement)

    def _wanted(self, statement: D3dStatement, letter: str) -> tuple[Collection[str], str]:
        name = statement.mnemonic.name
        if letter == "d" and name.startswith("setp"):
            return ("p",), "p0"
        if letter == "d" and (
            name == "mova" or (statement.loads_address and self._profile.major == 1)
        ):
            return ("a",), "a0"
        return (("p",), "p0") if name == "breakp" else _ARGUMENTS[letter]

    def _modifiers(self, statement: D3dStatement) -> None:
        mnemonic, profile = statement.mnemonic, self._profile
        writes = mnemonic.shape.startswith("d")
        allowed = ["sat"] * (writes and (profile.stage is Stage.FRAGMENT or profile.major == 3))
        takes_predicate = writes or mnemonic.shape == "k"
        if profile.stage is Stage.FRAGMENT and (takes_predicate or mnemonic.name == "dcl"):
            allowed += ["pp", "centroid"]
        for modifier in statement.modifiers:
            message = f"{mnemonic.name} takes no _{modifier} in {profile.name}"
            self._require(modifier in allowed, message, statement.word)
        if statement.predicate:
            self._require(takes_predicate, f"{mnemonic.name} takes no predicate", statement.span)

    def _declaration(self, statement: D3dStatement) -> None:
        name, usage, (register,) = statement.mnemonic.name, statement.usage, statement.arguments
        self._expect(register, *_DECLARED[name])
        self._require(not register.index, "a declared register takes no index", register.span)
        lanes = self._declared.setdefault(register.name, set())
        is_new = lanes.isdisjoint(register.lanes) and (not lanes or self._profile.major == 3)
        self._require(is_new, f"{register.name} is declared twice", register.span)
        lanes.update(register.lanes)
        if name != "dcl" or register.bank == "s":
            self._require(register.lanes == XYZW, f"{register.name} takes no mask", register.span)
        if name != "dcl":
            return
        self._require(not self._has_begun, "dcl must come before all instructions", statement.word)
        is_type = bool(usage and usage.name in SAMPLER_TYPES)
        if register.bank == "s":
            fits, wanted = is_type, "dcl_2d, dcl_cube or dcl_volume"
        elif self._profile.is_pixel_2 or register.bank in ("vPos", "vFace"):
            fits, wanted = not usage, "a plain dcl"
        else:
            fits, wanted = bool(usage) and not is_type, "a usage, as in dcl_texcoord0"
            is_new = (register.bank, usage) not in self._semantics
            self._require(is_new, f"{quoted(spell_word(statement))} is there twice", statement.word)
            self._semantics.add((register.bank, usage))
        self._require(fits, f"{register.name} needs {wanted}", statement.word)

    def _argument(self, argument: Argument, letter: str) -> None:
        profile, span, index = self._profile, argument.span, argument.index
        if argument.bank in self._must_declare and not index:
            self._require(argument.name in self._declared, f"{argument.name} has no dcl", span)
        prefix = "-" if letter in "sx" else "!" if letter in "bp" else ""
        suffix = "abs" if letter in "sx" and profile.major == 3 else ""
        is_plain = argument.prefix in ("", prefix) and argument.suffix in ("", suffix)
        self._require(is_plain, f"{profile.name} does not allow this modifier here", span)
        is_scalar = len(set(argument.lanes)) == 1
        if (letter == "x" and profile.major > 1) or (letter, argument.bank) == ("b", "p"):
            self._require(is_scalar, f"expected one component, as in {argument.name}.x", span)
        if letter in "imtLl":
            self._require(argument.lanes == XYZW, f"{argument.name} takes no swizzle here", span)
        if index:
            banks = ("c",) * (profile.stage is Stage.VERTEX) + ("v", "o") * (profile.major == 3)
            self._require(
                argument.bank in banks, f"{profile.name} cannot index this register", span
            )
            self._expect(index, ("a", "aL"), "a0 or aL")
            lanes = {0} if profile.major == 1 else {index.lanes[0]}
            is_scalar = index.bank == "aL" or set(index.lanes) == lanes
            self._require(is_scalar, "expected one component, as in a0.x", index.span)

    def _ports(self, statement: D3dStatement) -> None:
        # The two constants of sincos, and the rows of a matrix, are read by the macro's parts.
        arguments = statement.arguments[: 2 if statement.mnemonic.name == "sincos" else None]
        first: dict[str, Argument] = {}
        for argument in arguments:
            if argument.bank in _PORTS and statement.mnemonic.name != "texldd":
                other = first.setdefault(argument.bank, argument)
                message = (
                    f"an instruction can read only one {_PORTS[argument.bank]}, "
                    f"and this one reads {other.name} as well"
                )
                is_same = (other.number, other.index) == (argument.number, argument.index)
                self._require(is_same, message, argument.span)
