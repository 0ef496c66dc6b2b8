"""Holds a rewrite to the picture of the frame that the host's profile gives as its usual one.

A rewrite that changes it is planned again, without `tolerant-steps` and carrying no interpolated
value but whole coordinates. If that changes it too, the shader stays as it is.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from codemotion.ir.promises import Promise
from codemotion.optimize.conditions import conditions_needed
from codemotion.optimize.group_state import GroupState
from codemotion.optimize.grouping import Task, linked, warning_on
from codemotion.source import Diagnostic
from codemotion.source.pragma_parameters import pragma_parameters
from codemotion.verify import Parameter
from codemotion.verify.frame import Quad, share_changed

# Of the pixels. The aim is one in 1,000 on a driver, which rounds otherwise than the interpreter.
_MOST_CHANGED = 0.0003


def keep_usual_frame(
    task: Task, state: GroupState, improve: Callable[[Task], GroupState]
) -> GroupState:
    if not (warnings := list(_changes(task, state, "some work stays"))):
        return state
    given = task.assumptions
    strict = replace(given, promises=given.promises - {Promise.TOLERANT_STEPS})
    state = improve(replace(task, assumptions=strict, carries_affine_operands=False))
    if refusals := list(_changes(task, state, "left as it is")):
        return state.abandoned(task.group.programs, refusals)
    state.warnings += warnings
    return state


def _changes(task: Task, state: GroupState, outcome: str) -> Iterator[Diagnostic]:
    if not (frame := task.assumptions.usual_frame):
        return
    quad = Quad(frame.size, frame.textures, frame.attributes)
    for link in task.group.links:
        before, after = linked(task.group.programs, link), linked(state.programs, link)
        if before == after or not (before.vertex and after.vertex):
            continue
        conditions = conditions_needed(task, state, link)
        stages = (before.vertex, before.fragment), (after.vertex, after.fragment)
        run = next(iter(task.language.runs(*stages)), None)
        if conditions.texels or not (run and run.rewritten):  # merged taps need their own filter
            continue
        stated = pragma_parameters(before.fragment.source.text)
        uniforms = {each.name: (each.default,) for each in stated} | dict(frame.uniforms)
        constants = {Parameter(None, name): lanes for name, lanes in uniforms.items()}
        conditions = replace(conditions, constants={**constants, **conditions.constants})
        if (share := share_changed(run.original, run.rewritten, conditions, quad)) > _MOST_CHANGED:
            why = f"{share:.2%} of the pixels in the host's usual frame would cross a step"
            yield warning_on(before.fragment, f"{outcome}, because {why}")
