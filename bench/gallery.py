"""The gallery's programs, and what the host of each could truthfully promise."""

from functools import cache
from inspect import signature
from pathlib import Path

import codemotion
from codemotion.languages import read_all
from codemotion.project.config import read_config
from codemotion.source import Source, Stage

SHADERS = Path(__file__).parent.parent / "shaders"
NAMES = sorted(path.stem for path in SHADERS.glob("*fp"))
CONTROLS = sorted(path.stem for path in (SHADERS / "controls").glob("*fp"))

MIRRORING = ("new-vertex-program", "mirrored-parameters")
_DROP_IN_CONTROLS = ("disc", "gaussian7")


def promises(name):
    """The keyword options for `codemotion.optimize` that promises.toml gives this program."""
    config = read_config(SHADERS / "promises.toml")
    own = (e.settings for e in config.entries if any(path.stem == name for path in e.fragments))
    settings = next(own, config.settings)
    options = signature(codemotion.optimize).parameters
    return {key: value for key, value in vars(settings).items() if value and key in options}


def control_needs_promises(name):
    return name not in _DROP_IN_CONTROLS


def texts(name):
    """The vertex text, or None, and the fragment text. A control is `controls/NAME`."""
    (path,) = SHADERS.glob(f"{name}.*fp")
    text = path.read_text()
    return text if path.suffix == ".vfp" else None, text


def programs(vertex, fragment):
    def only(text, stage):
        return next(each for each in read_all(Source(text, str(stage))) if each.stage is stage)

    return vertex and only(vertex, Stage.VERTEX), only(fragment, Stage.FRAGMENT)


@cache
def optimized(name, target="generic", *, promised=False):
    return codemotion.optimize(*texts(name), target=target, **(promises(name) if promised else {}))


def coordinate_arithmetic(text):
    """How many fragment instructions, lookups apart, still feed a lookup's coordinate."""
    _, fragment = programs(None, text)
    wanted, count = set(), 0
    for instruction in reversed(fragment.instructions):
        destination = instruction.destination
        written = {(destination.register, n) for n in destination.mask} if destination else set()
        lanes = [lane for _, lane in written & wanted]
        wanted -= written
        if lanes or instruction.sampler:
            count += not instruction.sampler
            wanted |= {
                (operand.register, operand.swizzle[lane])
                for index, operand in enumerate(instruction.operands)
                for lane in instruction.lanes_read(index, lanes or destination.mask)
            }
    return count


def superbible_filters(pairs):
    """Among real applications' pairs, the OpenGL SuperBible's 3x3 filters."""
    return [p for p in pairs if "/imageprocessing/" in p.name and "passthrough" not in p.name]
