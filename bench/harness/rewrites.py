"""Holds a GLSL rewrite to its original, as one host compiles both."""

import re
from collections.abc import Mapping
from contextlib import ExitStack

from bench.harness import glslang
from bench.harness.canvas import Canvas
from bench.harness.hosting import Stages
from bench.harness.inputs import Inputs
from bench.harness.pictures import Likeness, compare
from bench.harness.shaders import RefusedError, load_glsl

# Mesa's preprocessor joins the sign in `#define F(x) -x` with the one in `F(-y)` to make `--y`. The
# specification keeps them apart, and so does glslang, which therefore expands such a pair for Mesa.
_SIGNED_NAME_IN_MACRO = re.compile(r"#\s*define\s+\w+\(.*[-+][A-Za-z_]")


class WrongRewriteError(AssertionError):
    """The rewrite does not link where its original does, or draws another picture."""


def check_rewrite(
    canvas: Canvas, original: Stages, rewrite: Stages, uniforms: Mapping[str, float], seeds: range
) -> bool:
    """Returns whether enough was drawn to tell. Raises `RefusedError` for the original only."""
    if words := glslang.new_complaint(original, rewrite):
        raise WrongRewriteError(f"glslang refuses the rewrite: {words}")
    if any(text and _SIGNED_NAME_IN_MACRO.search(text) for text in original):
        original, rewrite = map(glslang.preprocessed, (original, rewrite))
    with ExitStack() as cleanup:
        before = cleanup.enter_context(load_glsl(canvas, original))
        try:
            after = cleanup.enter_context(load_glsl(canvas, rewrite))
        except RefusedError as error:
            raise WrongRewriteError(f"the driver refuses the rewrite: {error}") from None
        findings = [compare(canvas, before, after, Inputs(seed, uniforms)) for seed in seeds]
    for seed, (likeness, count, error) in zip(seeds, findings, strict=True):
        if likeness is Likeness.DIFFERENT:
            raise WrongRewriteError(f"{count} pixels are off by up to {error:.2g} in draw {seed}")
    return any(finding.likeness is Likeness.SAME for finding in findings)
