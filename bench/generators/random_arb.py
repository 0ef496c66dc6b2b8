"""Random valid ARB pairs, made to stress code motion.

Every pair draws something, reads no undefined lane, and most hold work that can move. A pair comes
from a seed and a size, which costs far less than a draw from Hypothesis for every operand.
"""

from random import Random
from typing import NamedTuple

from hypothesis import strategies as st

from bench.generators.program_writer import LANES, ProgramWriter

LARGEST_SIZE = 14
_TARGETS = ("2D", "2D", "2D", "1D", "3D", "CUBE", "RECT", "SHADOW2D")  # by texture unit
_ATTRIBUTES = ("texcoord[0]", "texcoord[1]", "normal", "color", "position", "attrib[6]")
_ANCHOR = "fragment.texcoord[0]"  # its x and y always come straight from an attribute


class RandomPair(NamedTuple):
    vertex: str
    fragment: str

    def __repr__(self):
        return f"RandomPair('''{self.vertex}''', '''{self.fragment}''')"


def random_pairs():
    """A Hypothesis strategy. Failures shrink towards fewer instructions."""
    return st.builds(random_pair, st.integers(0, 2**32), st.integers(1, LARGEST_SIZE))


def random_pair(seed, size=None):
    random = Random(seed)
    size = size or random.randint(1, LARGEST_SIZE)
    vertex, fragment = ProgramWriter(random, "vertex"), ProgramWriter(random, "fragment")
    fragment.inputs = _write_vertex(vertex, size)
    _write_fragment(fragment, size)
    return RandomPair(vertex.text(), fragment.text())


def _write_vertex(program, size):
    """Returns the fragment inputs that it defines, with their lanes."""
    random = program.random
    program.inputs = {f"vertex.{name}": LANES for name in _ATTRIBUTES}
    _write_position(program)
    first = random.choice((LANES, LANES, "xy", "xyz"))
    program.emit("MOV", "result.texcoord[0]", first, program.spell("vertex.texcoord[0]"))
    written = {"texcoord[0]": first}
    sets = random.sample(range(1, 8), random.choice((0, 1, 1, 2, 2, 3, 5, 7)))
    outputs = [f"texcoord[{number}]" for number in sets]
    outputs += [name for name in ("color", "color.secondary", "fogcoord") if program.chance(0.3)]
    outputs += [name for name in outputs if program.chance(0.2)]  # these are written twice
    for name in outputs:
        for _ in range(random.randint(0, 1 + size // 6)):
            random.choice((program.affine_step, program.any_step))()
        mask = "x" if name == "fogcoord" else program.mask()
        _write_output(program, f"result.{name}", mask)
        written[name] = "".join(lane for lane in LANES if lane in mask + written.get(name, ""))
    if "color" in written and program.chance(0.2):
        program.emit("MOV", "result.color.back", LANES, program.operand())
        if "color.secondary" in written:
            program.emit("MOV", "result.color.back.secondary", LANES, program.operand())
    if program.chance(0.4):
        program.affine_step()  # may overwrite a temporary that an output came from
    if "color.secondary" in written:  # its alpha is unreliable
        written["color.secondary"] = written["color.secondary"].replace("w", "")
    return {f"fragment.{name}": lanes for name, lanes in written.items() if lanes}


def _write_position(program):
    style = program.random.randrange(5)
    if style < 2:
        program.options.append("ARB_position_invariant")
    elif style == 2:
        program.emit("MOV", "result.position", LANES, "vertex.position")
    else:
        matrix = program.name()
        rows = "state.matrix.mvp" if style == 3 else "program.env[4..7]"
        program.declare(f"PARAM {matrix}[4] = {{{rows}}};")
        for row, lane in enumerate(LANES):
            program.emit("DP4", "result.position", lane, f"{matrix}[{row}]", "vertex.position")


def _write_output(program, output, mask):
    roll = program.random.random()
    if roll < 0.25:
        program.emit("MOV", output, mask, program.uniform())
    elif roll < 0.35:
        program.emit("MOV", output, mask, _indexed_parameter(program))
    elif roll < 0.7:
        program.emit("MOV", output, mask, program.varying())
    else:
        program.affine_step(output, mask)


def _indexed_parameter(program):
    """The index is 0 or 1 whatever the inputs, so the read stays inside the array."""
    table, address = program.name(), "A0"
    elements = ", ".join(program.literal() for _ in range(3))
    if f"ADDRESS {address};" not in program.statements:
        program.declare(f"ADDRESS {address};")
        elements = f"program.local[8], {elements}"  # allowed in one indexed array only
    program.declare(f"PARAM {table}[] = {{{elements}}};")
    index = program.emit("SGE", program.temporary(), "x", program.operand(), "0.4")
    program.statements.append(f"ARL {address}.x, {index}.x;")
    return f"{table}[{address}.x{program.random.choice(('', ' + 1'))}]"


def _write_fragment(program, size):
    random = program.random
    if program.chance(0.12):
        program.inputs["fragment.position"] = LANES
    if "fragment.fogcoord" in program.inputs and program.chance(0.4):
        program.options.append(f"ARB_fog_{random.choice(('linear', 'exp', 'exp2'))}")
    if program.chance(0.15):
        program.options.append(f"ARB_precision_hint_{random.choice(('fastest', 'nicest'))}")
    # Results are gathered here, out of the other steps' reach, so that little of the code is dead.
    total = program.name()
    program.declare(f"TEMP {total};")
    program.statements.append(f"MOV {total}, {program.uniform()};")
    steps = (ProgramWriter.affine_step, ProgramWriter.any_step, _lookup, _blur, _kill)
    for step in [_lookup, *random.choices(steps, (8, 6, 4, 0.5, 0.4), k=size - 1)]:
        result = step(program)
        if program.chance(0.6) or step in (_lookup, _blur):
            value = program.read(result, program.defined[result])
            program.statements.append(f"MAD {total}, {value}, {program.literal()}, {total};")
    _write_results(program, total)


def _write_results(program, total):
    saturate = "_SAT" * program.chance(0.1)
    if program.chance(0.15):
        program.emit("MOV", "result.color", program.mask(), program.varying())
    if program.chance(0.6):
        program.emit(f"MOV{saturate}", "result.color", LANES, total)
    else:
        program.emit(f"ADD{saturate}", "result.color", "xyz", total, program.varying())
        program.emit("MOV", "result.color", "w", program.varying())
    if program.chance(0.08):
        program.emit("MAD", "result.depth", "z", program.varying(), "0.1", "0.5")
    if program.chance(0.06) and not any("fog" in option for option in program.options):
        program.options.append("ARB_draw_buffers")
        program.affine_step("result.color[1]", LANES)
    if program.chance(0.15):
        program.affine_step()


def _lookup(program):
    unit = program.random.randrange(len(_TARGETS))
    target = _TARGETS[unit]
    if target.startswith("SHADOW") and "ARB_fragment_program_shadow" not in program.options:
        program.options.append("ARB_fragment_program_shadow")
    opcode = program.random.choice(("TEX", "TEX", "TEX", "TXP", "TXB"))
    if program.chance(0.25) and opcode == "TEX" and target != "CUBE":
        coordinate = program.varying()
    else:
        for _ in range(program.random.randrange(2)):
            program.affine_step()
        # Often only the lanes that the lookup reads are written.
        needed = {"1D": "x", "2D": "xy", "RECT": "xy"}.get(target, "xyz")
        mask = needed if program.chance(0.4) and opcode != "TXB" else LANES
        coordinate = program.affine_step(mask=mask)
        # A bias of 15 levels would show the rounding noise in a constant coordinate's derivative.
        if opcode != "TEX":
            program.emit("MAD", coordinate, "w", f"{_ANCHOR}.y", "0.03125", "1.5", affine=True)
        if target == "CUBE":  # the zero vector points at no face
            program.emit("MAD", coordinate, "z", f"{_ANCHOR}.x", "0.03125", "-0.7", affine=True)
    sampler = f"texture[{unit}], {target}"
    return program.emit(opcode, program.temporary(), program.mask(), coordinate, sampler)


def _blur(program):
    """Up to 19 taps, more than the interpolators can hold."""
    random = program.random
    centre = program.read(_ANCHOR, program.inputs[_ANCHOR])
    if program.chance(0.3):
        centre = program.affine_step(program.temporary(fresh=True), LANES)
    stride = program.varying(affine=True) if program.chance(0.3) else program.uniform()
    total, tap, place = (program.temporary(fresh=True) for _ in range(3))
    place = random.choice((tap, place))
    mask, style = random.choice((LANES, "xy")), random.randrange(3)
    count = random.choice((3, 5, 9, 12, 19))
    for index in range(count):
        offset = (index - count // 2) / 64
        if style == 0:
            program.emit("MAD", place, mask, stride, str(offset), centre)
        else:
            down = random.randint(-2, 2) / 64 if style == 1 else 0
            program.emit("ADD", place, mask, centre, f"{{{offset}, {down}, 0, 0}}")
        program.emit("TEX", tap, LANES, place, "texture[0], 2D")
        weight = str(random.randint(1, 9) / 32)
        program.emit("MAD" if index else "MUL", total, LANES, tap, weight, *[total][:index])
    return total


def _kill(program):
    """Kills only where the anchor is negative, so that some pixels always survive."""
    if program.chance(0.5):
        value = program.emit("MAX", program.temporary(), LANES, program.varying(), f"{_ANCHOR}.x")
    else:
        value = program.emit("MAD", program.temporary(), LANES, f"{_ANCHOR}.xyxy", "2", "0.25")
        program.affine.add(value)
    program.statements.append(f"KIL {program.spell(value)};")
    return value
