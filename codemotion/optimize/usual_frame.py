"""Holds a rewrite to the picture of the frame that the host's profile gives as its usual one.

A rewrite that changes it is planned again, without `tolerant-steps` and carrying no interpolated
value but whole coordinates. If that changes it too, the shader stays as it is.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from codemotion.ir.promises import Assumptions, Promise
from codemotion.motion.placement.work_outcomes import Action
from codemotion.optimize.conditions import conditions_needed
from codemotion.optimize.group_state import GroupState
from codemotion.optimize.grouping import Task, linked
from codemotion.source import Diagnostic, Span
from codemotion.source.pragma_parameters import pragma_parameters
from codemotion.verify import Parameter
from codemotion.verify.frame import Quad, share_changed

# Of the pixels. The aim is one in 1,000 on a driver, which rounds otherwise than the interpreter.
_MOST_CHANGED = 0.0003


def keep_usual_frame(
    task: Task, state: GroupState, improve: Callable[[Task], GroupState]
) -> GroupState:
    if not (changes := dict(_changes(task, state))):
        return state
    given = task.assumptions
    strict = replace(given, promises=given.promises - {Promise.TOLERANT_STEPS})
    careful = improve(replace(task, assumptions=strict, carries_affine_operands=False))

    def warning(outcome: str, fragment: int, share: float, spans: set[Span]) -> Diagnostic:
        program = task.group.programs[fragment]
        why = f"{share:.2%} of the pixels in the host's usual frame would cross a step"
        span = min(spans, default=Span(program.span.start, program.span.start))
        return Diagnostic.warning(f"{outcome}, because {why}", program.source, span)

    refused = _changes(task, careful)
    if refusals := [
        warning("left as it is", n, share, _edited(careful, n)) for n, share in refused
    ]:
        return careful.abandoned(task.group.programs, refusals)
    for n, share in changes.items():
        staying = _edited(state, n) - _edited(careful, n)
        careful.warnings.append(warning("some work stays", n, share, staying))
    return careful


def _edited(state: GroupState, fragment: int) -> set[Span]:
    outcomes = state.outcomes.get(fragment, {})
    return {span for span, outcome in outcomes.items() if outcome.action is not Action.STAYED}


def _changes(task: Task, state: GroupState) -> Iterator[tuple[int, float]]:
    """Each fragment program whose picture changes too much, with the share of its pixels."""
    if not (frame := task.assumptions.usual_frame):
        return
    quad = Quad(frame.size, frame.textures, frame.attributes, task.assumptions.linear_samplers)
    for link in task.group.links:
        before, after = linked(task.group.programs, link), linked(state.programs, link)
        if before == after or not (before.vertex and after.vertex):
            continue
        conditions = conditions_needed(task, state, link)
        stages = (before.vertex, before.fragment), (after.vertex, after.fragment)
        run = next(iter(task.language.runs(*stages)), None)
        if conditions.texels or not (run and run.rewritten):  # merged taps need their own filter
            continue
        shares = []
        for values in _settings(before.fragment.source.text, task.assumptions):
            uniforms = values | dict(frame.uniforms)
            constants = {Parameter(None, name): lanes for name, lanes in uniforms.items()}
            drawn = replace(conditions, constants={**constants, **conditions.constants})
            shares.append(share_changed(run.original, run.rewritten, drawn, quad))
        if max(shares) > _MOST_CHANGED:
            yield link.fragment, max(shares)


def _settings(text: str, given: Assumptions) -> list[dict[str, tuple[float, ...]]]:
    """The parameters' defaults, and each different way in which a preset sets them."""
    stated = list(pragma_parameters(text))
    found = dict.fromkeys(
        tuple((each.name, tuple(values.get(each.name, (each.default,)))) for each in stated)
        for values in ({}, *given.preset_values)
    )
    return list(map(dict, found))
