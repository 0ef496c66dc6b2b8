"""The host's to-do list: what must be true, or be done, for a rewrite that relies on promises."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from codemotion.ir import formulas
from codemotion.ir import operations as ops
from codemotion.ir.graph import Uniform
from codemotion.ir.plan import Upload
from codemotion.ir.promises import Promise
from codemotion.source import Stage
from codemotion.source.numbers import spell_float
from codemotion.verify import Conditions

_DUTIES = {
    Promise.NEW_VERTEX_PROGRAM: "Bind the new vertex program whenever this fragment program is "
    "bound, and for nothing else. It does no lighting and no texgen that the old one did not.",
    Promise.EXCLUSIVE_PAIR: "Use the vertex program with no other fragment program, and not with "
    "fixed-function fragments: outputs that were not read are gone.",
    Promise.SMOOTH_COLORS: "Keep shading smooth and one-sided, and vertex colours clamped.",
    Promise.TOLERANT_STEPS: "Accept that pixels exactly on a step may fall the other way.",
    Promise.FINITE_VALUES: "Set no parameter that makes a moved value overflow or divide by zero.",
    Promise.LINEAR_FILTERING: "Filter the textures bilinearly, with no mipmaps.",
    Promise.TEXEL_ALIGNED: "Draw so that the original lookups fall on texel centres.",
    Promise.CHEAP_FLAT: "Do not run it in a browser or on ANGLE, where `flat` varyings are slow.",
    Promise.NEAREST_FILTERING: "Take the nearest texel, with no mipmaps, of each texture that was "
    "promised so.",
}


@dataclass(frozen=True)
class HostTask:
    """One item of the to-do list. The fields after `text` are set if it is to upload a parameter.

    Inputs are named as in the fragment program; the vertex program's own start with `vertex:`.
    """

    promise: Promise | None  # None for a declared constant, or a fact from a host's profile
    text: str
    stage: Stage | None = None
    parameter: str = ""
    inputs: tuple[str, ...] = ()
    c: str = ""  # a function from the inputs to the parameter
    compute: Callable[[Mapping[str, Sequence[float]]], tuple[float, ...]] | None = field(
        default=None, compare=False, repr=False
    )
    # The host's profile says that it does this already.
    from_profile: bool = field(default=False, kw_only=True)

    def __str__(self) -> str:
        return self.text


def duties(promises: Iterable[Promise], from_profile: Container[Promise]) -> list[HostTask]:
    used = set(promises)
    if Promise.NEW_VERTEX_PROGRAM in used:
        used.discard(Promise.EXCLUSIVE_PAIR)  # its duty says that already
    return [
        HostTask(promise, text, from_profile=promise in from_profile)
        for promise, text in _DUTIES.items()
        if promise in used
    ]


def constant_task(stage: Stage | None, name: str, value: Sequence[float]) -> HostTask:
    return HostTask(None, f"Keep {_owned(stage, name)} at ({', '.join(f'{v:g}' for v in value)}).")


def profile_tasks(conditions: Conditions, configuration: Iterable[str]) -> list[HostTask]:
    """The facts from a host's profile, other than its promises."""
    ranges = conditions.ranges.items()
    texts = [f"Keep {each.name} within {low:g} to {high:g}." for each, (low, high) in ranges]
    for name, (low, high) in conditions.attribute_ranges.items():
        texts.append(f"Keep the attribute {name} within {low:g} to {high:g}.")
    texts += ["Do not multisample."] * conditions.single_sampled
    texts += (f"Give both stages the same {each.name}." for each in conditions.shared)
    if viewport := conditions.viewport:
        stage, name = viewport.parameter
        lanes = _owned(stage, f"{name}.{''.join('xyzw'[lane] for lane in viewport.lanes)}")
        size = "the reciprocal of its size" if viewport.is_reciprocal else "its size"
        texts.append(f"Start the viewport at the window's origin, and keep {size} in {lanes}.")
        texts += ["Draw only geometry whose vertices have w = 1."] * viewport.screen_aligned
    return [
        HostTask(None, text, from_profile=True) for text in dict.fromkeys([*texts, *configuration])
    ]


def upload_task(upload: Upload) -> HostTask:
    inputs = tuple(dict.fromkeys(map(_name, formulas.inputs_of(upload.lanes))))
    stage, slot = upload.stage, _owned(upload.stage, upload.name)
    is_copy = all(v.op is ops.UNIFORM and v.data.lane == n for n, v in upload.lanes.items())
    if all(value.op is ops.CONSTANT for value in upload.lanes.values()):
        promise = Promise.MIRRORED_PARAMETERS
        numbers = ", ".join(spell_float(number) for number in _compute(upload, {}))
        text = f"Set {slot} to ({numbers}) whenever the program is bound."
    elif stage is Stage.VERTEX and len(inputs) == 1 and is_copy:
        promise = Promise.MIRRORED_PARAMETERS
        text = f"Upload the fragment program's {inputs[0]} to {slot} as well."
    else:
        promise = Promise.HOST_PRECOMPUTES
        text = f"Before each draw, compute {slot} from {', '.join(inputs) or 'its formula'}."
    c = formulas.c_function(f"compute {stage or ''} {upload.name}", upload.lanes, _name)
    return HostTask(promise, text, stage, upload.name, inputs, c, partial(_compute, upload))


def _owned(stage: Stage | None, name: str) -> str:
    return f"the {stage} program's {name}" if stage else name


def _name(uniform: Uniform) -> str:
    return f"vertex:{uniform.name}" if uniform.stage is Stage.VERTEX else uniform.name


def _compute(upload: Upload, parameters: Mapping[str, Sequence[float]]) -> tuple[float, ...]:
    vector = formulas.evaluate(upload.lanes, lambda u: parameters[_name(u)][u.lane])
    return tuple(map(float, vector))
