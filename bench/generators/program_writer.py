"""Writes one random ARB program, keeping track of which lanes hold defined values."""

from codemotion.languages.assembly.opcodes import OPCODES, Form

LANES = "xyzw"
NUMBERS = ("0", "1", "1.0", "2", "3", "4", "0.5", ".25", "0.125", "0.3", "1.7", "1e-2", "0.0625")
SHARED_STATE = (
    "state.material.diffuse",
    "state.material.back.emission",
    "state.material.shininess",
    "state.light[0].position",
    "state.light[1].half",
    "state.light[2].attenuation",
    "state.lightmodel.ambient",
    "state.lightprod[0].specular",
    "state.fog.color",
    "state.fog.params",
    "state.matrix.mvp.row[1]",
    "state.matrix.modelview.invtrans.row[0]",
    "state.matrix.texture[1].row[0]",
    "state.matrix.program[0].transpose.row[2]",
)
STAGE_STATE = {
    "vertex": ("state.texgen[1].eye.s", "state.clip[0].plane", "state.point.attenuation"),
    "fragment": ("state.texenv[1].color", "state.texenv.color", "state.depth.range"),
}
# Some are names that an optimizer might pick, or that the other stage reserves.
_NAMES = ("t", "uv", "r", "tap", "moved", "carrier", "color", "x", "$v", "half_")
_RESERVED_ELSEWHERE = {"vertex": ("texture", "LRP"), "fragment": ("vertex", "EXP")}
_COMMENTS = ("# tap", "#", "# MOV t0, t1;", "# déjà vu", "# the END of a step")
_DEFINED_RESULTS = {"XPD": "xyz", "SCS": "xy"}


class ProgramWriter:
    def __init__(self, random, stage):
        self.random, self.stage = random, stage
        self.options, self.statements = [], []
        self.inputs = {}  # binding -> its defined lanes
        self.defined = {}  # temporary -> its defined lanes
        self.affine = set()  # temporaries that probably hold something movable
        self._declared = {}  # binding or temporary -> another name for it
        self._spare_names = list(_RESERVED_ELSEWHERE[stage])
        self._count = 0

    def chance(self, probability):
        return self.random.random() < probability

    def name(self):
        if self._spare_names and self.chance(0.03):
            return self._spare_names.pop()
        self._count += 1
        return f"{self.random.choice(_NAMES)}{self._count - 1}"

    def temporary(self, fresh=False):
        if self.defined and not fresh and (len(self.defined) >= 8 or self.chance(0.45)):
            return self.random.choice(list(self.defined))
        name = self.name()
        self.declare(f"TEMP {name};")
        self.defined[name] = ""
        return name

    def declare(self, statement):
        """Declarations that name nothing else may stand anywhere before their use."""
        place = 0 if self.chance(0.7) else len(self.statements)
        self.statements.insert(place, statement)

    def spell(self, register):
        """The register itself, or a name declared for it."""
        if register not in self._declared and self.chance(
            0.08 if register in self.defined else 0.3
        ):
            name = self._declared[register] = self.name()
            if register in self.defined:
                self.statements.append(f"ALIAS {name} = {register};")
            elif register in self.inputs:
                self.declare(f"ATTRIB {name} = {register};")
            elif register.startswith("result."):
                self.declare(f"OUTPUT {name} = {register};")
            elif self.chance(0.7):
                self.declare(f"PARAM {name} = {register};")
            else:
                size = self.random.choice(("", "4"))
                self.declare(f"PARAM {name}[{size}] = {{program.env[0..1], {register}, 2}};")
                self._declared[register] = f"{name}[2]"
        return self._declared.get(register, register) if self.chance(0.85) else register

    def literal(self):
        count = self.random.choice((1, 2, 3, 4, 4, 4))
        lanes = ("-" * self.chance(0.25) + self.random.choice(NUMBERS) for _ in range(count))
        return f"{{{', '.join(lanes)}}}"

    def uniform(self, scalar=False):
        roll = self.random.random()
        if roll < 0.15 and not scalar:
            return "-" * self.chance(0.25) + self.random.choice(NUMBERS)
        if roll < 0.55:
            register = self.literal()
        elif roll < 0.75:
            register = self.random.choice(SHARED_STATE)
        elif roll < 0.8:
            register = self.random.choice(STAGE_STATE[self.stage])
        else:
            register = f"program.{self.random.choice(('env', 'local'))}[{self.random.randrange(3)}]"
        return self.read(register, LANES, scalar)

    def varying(self, scalar=False, affine=False):
        """An input or a temporary; with `affine`, one that is likely to be movable."""
        live = [
            t for t, lanes in self.defined.items() if lanes and (t in self.affine or not affine)
        ]
        if live and self.chance(0.6):
            register = self.random.choice(live)
            return self.read(register, self.defined[register], scalar)
        inputs = [name for name in self.inputs if "texcoord" in name or not affine]
        register = self.random.choice(inputs)
        return self.read(register, self.inputs[register], scalar)

    def operand(self, scalar=False):
        return self.varying(scalar) if self.chance(0.65) else self.uniform(scalar)

    def read(self, register, lanes, scalar=False):
        if scalar or self.chance(0.12):
            swizzle = "." + self.random.choice(lanes)
        elif lanes == LANES and self.chance(0.65):
            swizzle = ""
        elif self.chance(0.5):
            swizzle = "." + "".join(n if n in lanes else self.random.choice(lanes) for n in LANES)
        else:
            swizzle = "." + "".join(self.random.choices(lanes, k=4))
        if self.stage == "fragment" and self.chance(0.08):
            swizzle = swizzle.translate(str.maketrans(LANES, "rgba"))
        return "-" * self.chance(0.15) + self.spell(register) + swizzle

    def mask(self, lanes=LANES):
        if self.chance(0.6):
            return lanes
        return "".join(lane for lane in lanes if self.chance(0.55)) or self.random.choice(lanes)

    def emit(self, opcode, target, mask, *operands, affine=False):
        suffix = "" if mask == LANES else f".{mask}"
        written = self.spell(target) + suffix
        self.statements.append(f"{opcode} {', '.join((written, *operands))};")
        if target in self.defined:
            self.defined[target] = "".join(n for n in LANES if n in mask + self.defined[target])
            (self.affine.add if affine else self.affine.discard)(target)
        return target

    def affine_step(self, target=None, mask=None):
        """Something that commutes with interpolation, if the stage can see its operands."""
        first, second = self.varying(affine=True), self.varying(affine=True)
        uniform = self.uniform
        forms = [
            lambda: ("ADD", first, uniform()),
            lambda: ("ADD", first, second),
            lambda: ("SUB", uniform(), first),
            lambda: ("MUL", first, uniform()),
            lambda: ("MAD", first, uniform(), uniform()),
            lambda: ("MAD", uniform(), uniform(), first),
            lambda: ("MAD", uniform(), first, second),
            lambda: ("MOV", first),
            lambda: (self.random.choice(("DP3", "DP4", "DPH", "XPD", "DST")), first, uniform()),
            lambda: (self.random.choice(("ADD", "MUL", "MAX")), uniform(), uniform()),
        ]
        if self.stage == "fragment":
            forms.append(lambda: ("LRP", *self.random.sample([first, uniform(), uniform()], 3)))
        opcode, *operands = self.random.choice(forms)()
        if mask and opcode == "XPD":
            opcode = "SUB"
        mask = mask or self.mask(_DEFINED_RESULTS.get(opcode, LANES))
        return self.emit(opcode, target or self.temporary(), mask, *operands, affine=True)

    def any_step(self):
        """Any arithmetic opcode of the stage, on operands for which it is defined."""
        forms = (Form.VECTOR, Form.SCALAR, Form.EXTENDED_SWIZZLE)
        usable = [o for o in OPCODES.values() if self.stage in o.stages and o.form in forms]
        opcode = self.random.choice(usable)
        name = opcode.name
        operands = [self.operand(opcode.form is Form.SCALAR) for _ in range(opcode.arity)]
        if name == "SWZ":
            register, lanes = self.random.choice(list(self.inputs.items()))
            picks = ("-" * self.chance(0.3) + self.random.choice(lanes + "01") for _ in LANES)
            operands = [self.spell(register), *picks]
        elif name in ("RCP", "RSQ") and self.chance(0.4):
            operands = [f"program.local[{self.random.randrange(3)}].x"]  # may be zero
        elif name in ("RCP", "RSQ", "LG2", "LOG", "POW", "LIT"):
            positive = self.emit("ABS", self.temporary(fresh=True), LANES, operands[0])
            self.emit("ADD", positive, LANES, positive, "0.375")
            operands[0] = positive if name == "LIT" else f"{positive}.y"
            if name == "LIT":
                self.emit("SUB", positive, "x", positive, "0.8")
        elif name == "SCS":
            operands = [self.emit("MOV_SAT", self.temporary(), "x", operands[0]) + ".x"]
        if name in ("EX2", "EXP", "POW") and self.stage == "vertex":
            # Between vertices that are 2^80 apart, an interpolator's own rounding is all one sees.
            operands[-1] = (
                self.emit("MIN", self.temporary(fresh=True), "x", operands[-1], "3") + ".x"
            )
        saturate = "_SAT" * (self.stage == "fragment" and self.chance(0.15))
        mask = self.mask(_DEFINED_RESULTS.get(name, LANES))
        # Marking some as movable feeds results of every opcode to the affine chains.
        movable = self.chance(0.3)
        return self.emit(name + saturate, self.temporary(), mask, *operands, affine=movable)

    def text(self):
        newline = "\r\n" if self.chance(0.1) else "\n"
        indent = self.random.choice(("", "", "  ", "\t"))
        pieces = [f"!!ARB{self.stage[0]}p1.0{newline}"]
        for statement in [f"OPTION {option};" for option in self.options] + self.statements:
            comment = f" {self.random.choice(_COMMENTS)}" * self.chance(0.06)
            ending = " " if self.chance(0.08) else comment + newline
            pieces.append(indent + statement + ending)
        return "".join(pieces) + "END" + newline
