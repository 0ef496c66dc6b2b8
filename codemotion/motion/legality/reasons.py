"""Why work stays in the fragment stage. The codes are stable: programs may match on them."""

from enum import StrEnum


class Reason(StrEnum):
    description: str

    def __new__(cls, code: str, description: str) -> "Reason":
        reason = str.__new__(cls, code)
        reason._value_ = code
        reason.description = description
        return reason

    LOOKUP = "lookup", "a texture lookup or a kill runs for each fragment"
    TEXTURE_DATA = "texture-data", "it depends on a texture lookup"
    NONLINEAR = "nonlinear", "it is not an affine function of the interpolated inputs"
    BRANCH = "branch", "it depends on which way a branch, a loop or a conditional write goes"
    PRECISION = "precision", "it is computed in fewer bits than the vertex stage would use"
    WINDOW_POSITION = "window-position", "it depends on the fragment's place in the window"
    UNDEFINED = "undefined", "it depends on a value that was never written"
    NOT_MODELLED = "not-modelled", "it depends on an operation that the optimizer does not model"
    NO_VERTEX_PROGRAM = "no-vertex-program", "there is no vertex program to move it to"
    COLOR_INPUT = "color-input", "colours may be flat-shaded, two-sided or unclamped"
    INTERPOLATION = "interpolation", "no one carrier could be interpolated as its inputs are"
    FRAGMENT_PARAMETER = "fragment-parameter", "only the fragment stage has this parameter"
    NO_LITERALS = "no-literals", "it needs a number, which the vertex program has no place for"
    FRAGMENT_STATE = "fragment-state", "only the fragment stage can read this state"
    UNIFORM_CLASH = "uniform-clash", "the vertex shader cannot declare this uniform alike"
    FRAGMENT_OPERATION = "fragment-operation", "the vertex stage cannot compute it alike"
    REACHES_STEP = "reaches-step", "it reaches a floor, comparison, kill or depth, where bits count"
    STEP_RESULT = "step-result", "the vertex stage could round the other way before this step"
    MAY_BE_INFINITE = "may-be-infinite", "it may be infinite, which does not survive interpolation"
    NOT_EDITABLE = (
        "not-editable",
        "it could move, but no edit here would suit every use of the text",
    )
    NO_ROOM = "no-room", "it could move, but the target's interpolators or other limits are used up"
    NO_GAIN = "no-gain", "it could move, but that would not save enough on this target"
    UNVERIFIED = "unverified", "the rewrite could not be verified, so none was made"
