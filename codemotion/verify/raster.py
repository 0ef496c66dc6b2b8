"""From vertex outputs to fragment inputs, with the faults of a real interpolator.

A constant 3 arrives as 3 (1 +- 2e-7), so a moved value that reaches a step flips it. Infinity
arrives as NaN. The error depends on the pixel alone, so equal vertex values arrive equal in any
lane of any output.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from codemotion.verify.arithmetic import NAN, Arithmetic, Mask, Values
from codemotion.verify.executable import Interface, Kind, Port
from codemotion.verify.scene import Scene
from codemotion.verify.thresholds import VaryingSource

WINDOW_SIZE = 256

_INTERPOLATION_ERROR = 1.5e-7  # more than half a float32 step, or it would round away
_OVERHANG = 0.02  # multisampling shades pixels whose centres are just outside the triangle
_CENTROID_PULL = 0.1  # towards the middle; far enough to bring those pixels inside


@dataclass(frozen=True)
class Fragments:
    """The pixels to shade, and the host's state for each draw."""

    weights: Values  # a lane for each vertex, corrected for perspective
    window: Values  # x, y, z and 1/w
    error: Values | float = 0.0
    flat: Mask | bool = False
    unclamped: Mask | bool = False
    back: Mask | bool = False
    scene: Scene | None = None  # fills the lanes that the vertex program does not write
    screen: Values | None = None  # `weights` before that correction
    inverse_w: Values | float = 1.0  # a lane for each vertex
    front_facing: Mask | bool = True


def scatter(scene: Scene, pixels: int) -> Values:
    """Screen-space weights of random pixels in each draw's triangle."""
    spread = -np.log1p(-scene.uniform("pixels", 3, pixels).astype(np.float64)) + 1e-9
    overhang = 0 if scene.conditions.single_sampled else _OVERHANG
    weights: Values = spread / spread.sum(axis=0) * (1 + 3 * overhang) - overhang
    return weights


def project(scene: Scene, screen: Values) -> Fragments:
    """Gives each draw a perspective triangle of its own.

    The vertex program's position is not used: under random state it is seldom on the screen.
    """
    corners = scene.uniform("triangles", 4, 3).astype(np.float64)
    corners[:2] *= scene.window_size(WINDOW_SIZE)
    corners[3] = 0.25 + 1.75 * corners[3]
    window = _blend(corners, screen)
    inverse_w = corners[3:].swapaxes(0, 3)
    weights = screen * inverse_w / window[3]
    window[:2] = np.floor(scene.at_thresholds(VaryingSource.WINDOW, window)[:2]) + 0.5
    sign = np.floor(3 * scene.uniform("interpolation", 1, screen.shape[3])) - 1
    unusual = scene.uniform("colors", 3) < 0.25
    flat, unclamped, back = unusual & (not scene.conditions.smooth_colors)
    error = sign.astype(np.float64) * _INTERPOLATION_ERROR
    window = window.astype(np.float32)
    return Fragments(
        weights, window, error, flat, unclamped, back, scene, screen, inverse_w, ~unusual[2]
    )


def interpolate(
    vertex: Interface,
    outputs: Mapping[str, Values],
    fragment: Interface,
    fragments: Fragments,
    arithmetic: Arithmetic,
) -> dict[str, Values]:
    front = {port.link: port for port in vertex.outputs if port.kind is not Kind.BACK_COLOR}
    back = {port.link: port for port in vertex.outputs if port.kind is Kind.BACK_COLOR}
    inputs = {}
    for port in fragment.inputs:
        if port.kind is Kind.POSITION:
            inputs[port.name] = _window_position(vertex, outputs, fragments)
            continue
        if port.kind is Kind.FACING:
            inputs[port.name] = np.ones((4, 1, 1, 1), np.float32) * fragments.front_facing
            continue
        corners = _corners(port.link, front.get(port.link), outputs, fragments)
        if port.kind is Kind.FLAT:
            inputs[port.name] = corners[..., -1:]
            continue
        if port.kind is Kind.COLOR:
            if port.link in back:
                behind = _corners(port.link, back[port.link], outputs, fragments)
                corners = np.where(fragments.back, behind, corners)
            corners = np.where(fragments.unclamped, corners, np.clip(corners, 0, 1))
            corners = np.where(fragments.flat, corners[..., -1:], corners)
        weights = _weights(port, fragments)
        smooth = (_blend(corners, weights) * (1 + fragments.error)).astype(np.float32)
        inputs[port.name] = arithmetic.interpolated(np.where(np.isinf(smooth), NAN, smooth))
    return inputs


def clip_position(
    vertex: Interface, outputs: Mapping[str, Values], fragments: Fragments
) -> Values | None:
    """At each pixel, if the viewport is known, so that the window position follows from it."""
    port = next((port for port in vertex.outputs if port.kind is Kind.POSITION), None)
    if not (port and fragments.scene and fragments.scene.conditions.viewport):
        return None
    clip = _blend(outputs[port.name], fragments.weights)
    if fragments.scene.conditions.viewport.screen_aligned:
        clip[3] = 1
    return clip


def _window_position(
    vertex: Interface, outputs: Mapping[str, Values], fragments: Fragments
) -> Values:
    clip, scene = clip_position(vertex, outputs, fragments), fragments.scene
    if clip is None or scene is None or (viewport := scene.conditions.viewport) is None:
        return fragments.window
    stated = scene.parameter(viewport.parameter)[list(viewport.lanes)].astype(np.float64)
    size = 1 / stated if viewport.is_reciprocal else stated
    axes = (clip[:2] / clip[3:] + 1) * size / 2
    return np.concatenate(np.broadcast_arrays(axes, fragments.window[2:])).astype(np.float32)


def _weights(port: Port, fragments: Fragments) -> Values:
    screen = fragments.screen
    if screen is None or not (port.centroid or port.kind is Kind.LINEAR):
        return fragments.weights
    if port.centroid:
        screen = screen + _CENTROID_PULL * (1 / 3 - screen)
    weights = screen if port.kind is Kind.LINEAR else screen * fragments.inverse_w
    normalized: Values = weights / weights.sum(axis=0)
    return normalized


def _corners(
    link: str, port: Port | None, outputs: Mapping[str, Values], fragments: Fragments
) -> Values:
    """An output at the three vertices.

    Real programs read lanes that nothing wrote. In half of the draws such a lane is undefined,
    which catches a rewrite that starts to read it. In the rest it holds a number that both pairs
    share, which keeps the picture comparable and catches a rewrite that starts to write it.
    """
    if port and len(port.lanes) == 4:
        return outputs[port.name]
    stale: Values = np.full((4, 1, 1, 1), NAN)
    if fragments.scene:
        chance = fragments.scene.uniform(f"unwritten {link}", 4)
        stale = np.where(fragments.scene.uniform("unwritten", 1) < 0.5, NAN, chance)
    if port is None:
        return stale
    written = np.array([lane in port.lanes for lane in range(4)]).reshape(4, 1, 1, 1)
    return np.where(written, outputs[port.name], stale)


def _blend(corners: Values, weights: Values) -> Values:
    first, second, third = (corners[..., vertex % corners.shape[3], None] for vertex in range(3))
    blended: Values = first * weights[0] + second * weights[1] + third * weights[2]
    return blended
