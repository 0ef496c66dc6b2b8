"""A comparison of two pairs, by the interpreter or by the driver, with its evidence."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
from click import style

from codemotion.languages import Program, language_of
from codemotion.report.json_output import evidence_fields
from codemotion.source.diagnostics import printable
from codemotion.verify import Comparison, Conditions, Evidence, Images, Parameter, Verdict

if TYPE_CHECKING:
    from codemotion.gl import Difference
    from codemotion.passes.trials import PictureComparison


Vectors = Sequence[Sequence[float]]  # one, or one for each vertex
Table = Mapping[str, Vectors]

_PANEL, _MARGIN, _CAPTION = 256, 8, 24  # pixels
_BACKGROUND = (40, 48, 64)
_COLORS = {Verdict.SAME: "green", Verdict.DIFFERENT: "red", Verdict.INCONCLUSIVE: "yellow"}
_TITLES = {
    "parameters": "Parameters",
    "uploads": "Uploaded for the second pair",
    "attributes": "Attributes, a line for each vertex",
    "vertex_before": "Vertex outputs of the first pair",
    "vertex_after": "Vertex outputs of the second pair",
    "interpolated_before": "Interpolated for the first pair",
    "interpolated_after": "Interpolated for the second pair",
    "before": "The first pair gives",
    "after": "The second pair gives",
}


@dataclass(frozen=True)
class ComparisonReport:
    verdict: Verdict
    message: str
    largest_error: float
    judge: str  # "interpreter", or the driver's name
    evidence: Mapping[str, Table] = field(default_factory=dict)
    images: Callable[[], Images] | None = None
    proof: Evidence | None = None  # None if the pairs differ


def from_comparison(comparison: Comparison, judge: str = "interpreter") -> ComparisonReport:
    outcome = comparison.verdict, comparison.message, comparison.largest_error, judge
    if not (mismatch := comparison.mismatch):
        return ComparisonReport(*outcome, proof=comparison.evidence)
    evidence: dict[str, Table] = {
        "parameters": _named(mismatch.parameters),
        "uploads": _named(mismatch.uploads),
        "attributes": mismatch.attributes,
    }
    samples = {"before": mismatch.before, "after": mismatch.after}
    if mismatch.output in mismatch.before.vertex:
        for when, sample in samples.items():
            corners = sample.vertex.get(mismatch.output)
            evidence[f"vertex_{when}"] = {mismatch.output: corners} if corners else {}
    else:
        for when, sample in samples.items():
            evidence[f"interpolated_{when}"] = {n: [v] for n, v in sample.interpolated.items()}
        for when, sample in samples.items():
            evidence[when] = {name: [value] for name, value in sample.fragment.items()}
    return ComparisonReport(*outcome, evidence, lambda: mismatch.images(_PANEL))


def from_driver(
    difference: "Difference", conditions: Conditions, driver_name: str
) -> ComparisonReport:
    finding = from_comparison(difference.as_comparison(), driver_name)
    if difference.verdict is not Verdict.DIFFERENT or not difference.before.size:
        return finding
    scene = difference.inputs
    uploaded = scene.with_uploads(conditions).parameters
    evidence: dict[str, Table] = {
        "parameters": _named(scene.parameters),
        "uploads": _named({parameter: uploaded[parameter] for parameter in conditions.uploads}),
        "attributes": {name: rows.tolist() for name, rows in scene.attributes.items()},
    }
    return replace(finding, evidence=evidence, images=lambda: _driver_images(difference))


def from_graphs(
    shaders: Mapping[str, Comparison] | None, pictures: "PictureComparison", driver_name: str
) -> ComparisonReport:
    """`shaders` is None for graphs that could not be compared pass by pass."""
    drawn = ComparisonReport(
        pictures.verdict, pictures.message, pictures.largest_error, driver_name
    )
    if pictures.verdict is Verdict.DIFFERENT:
        images = partial(_picture_images, *pictures.pictures) if pictures.pictures else None
        return replace(drawn, images=images)
    if shaders is None:
        reason = "the presets differ in more than their shaders, so they were only drawn"
        return replace(drawn, proof=Evidence(False, reason))
    for verdict in (Verdict.DIFFERENT, Verdict.INCONCLUSIVE):
        for name, each in shaders.items():
            if each.verdict is verdict:
                return from_comparison(replace(each, message=f"in {name}: {each.message}"))
    unproved = (
        each.evidence for each in shaders.values() if each.evidence and not each.evidence.proved
    )
    return replace(drawn, verdict=Verdict.SAME, proof=next(unproved, Evidence(True)))


def _picture_images(before: Any, after: Any) -> Images:
    errors = np.abs(before.astype(int) - after).max(axis=-1)
    difference = np.dstack([(255 * errors // errors.max()).astype(np.uint8)] * 3)
    opaque = np.full_like(before[..., 0], 255)
    return Images(*(np.dstack([each, opaque]) for each in (before, after, difference)))


def narrowed(finding: ComparisonReport, programs: Iterable[Program | None]) -> ComparisonReport:
    """With only the lanes that each variable has. The judges hold four for all."""
    if not finding.evidence:
        return finding
    widths: dict[str, int] = {}
    for program in filter(None, programs):
        for name, width in language_of(program).executable(program).interface.widths.items():
            widths[name] = max(width, widths.get(name, 0))
    evidence = {
        key: {name: [row[: widths.get(name)] for row in rows] for name, rows in table.items()}
        for key, table in finding.evidence.items()
    }
    return replace(finding, evidence=evidence)


def describe(finding: ComparisonReport) -> Iterator[str]:
    """Styled lines."""
    verdict = style(finding.verdict.value, fg=_COLORS[finding.verdict], bold=True)
    yield f"{verdict} ({printable(finding.judge)}): {printable(finding.message)}"
    if finding.proof:
        yield printable(str(finding.proof))
    width = max((len(name) for table in finding.evidence.values() for name in table), default=0)
    for key, table in finding.evidence.items():
        yield from ("", style(_TITLES[key], bold=True)) if table else ()
        for name, vectors in table.items():
            for number, vector in enumerate(vectors):
                lanes = ", ".join(str(np.float32(lane)) for lane in vector)
                yield f"  {'' if number else printable(name):{width}}  ({lanes})"


def report_fields(finding: ComparisonReport) -> dict[str, Any]:
    """For JSON, which has no infinity and no NaN: those become strings."""

    def number(value: float) -> float | str:
        return value if math.isfinite(value) else str(value)

    return {
        "verdict": finding.verdict,
        "message": finding.message,
        "judge": finding.judge,
        "proof": evidence_fields(finding.proof),
        "largest_error": number(finding.largest_error),
        "evidence": {
            key: {name: [list(map(number, row)) for row in rows] for name, rows in table.items()}
            for key, table in finding.evidence.items()
        },
    }


def side_by_side_png(images: Images) -> bytes:
    """The three pictures in a row, as a PNG file."""
    from PIL import Image, ImageDraw, ImageFont

    step = _PANEL + _MARGIN
    whole = Image.new("RGB", (3 * step + _MARGIN, step + _CAPTION), _BACKGROUND)
    captions = ("first", "second", "difference (largest is white)")
    for number, (caption, pixels) in enumerate(zip(captions, images, strict=True)):
        left = _MARGIN + number * step
        panel = Image.fromarray(pixels).resize((_PANEL, _PANEL), Image.Resampling.NEAREST)
        whole.paste(panel, (left, _CAPTION), panel)
        ImageDraw.Draw(whole).text((left, 4), caption, font=ImageFont.load_default(14))
    encoded = BytesIO()
    whole.save(encoded, "PNG")
    return encoded.getvalue()


def _named(parameters: Mapping[Parameter, Any]) -> Table:
    """Spelled as `--const` takes them."""
    named = {
        f"{stage}:{name}" if stage else name: [[float(lane) for lane in value]]
        for (stage, name), value in parameters.items()
    }
    return dict(sorted(named.items()))


def _driver_images(difference: "Difference") -> Images:
    from codemotion.gl.canvas import drawn_pixels
    from codemotion.report.renders import to_8_bits

    before, after = difference.before[::-1], difference.after[::-1]
    was, now = drawn_pixels(before), drawn_pixels(after)
    with np.errstate(all="ignore"):
        equal = (before == after) | (np.isnan(before) & np.isnan(after))
        error = np.where(was == now, np.where(equal, 0, abs(before - after)).max(axis=-1), np.inf)
        error /= error[np.isfinite(error)].max(initial=0) or 1

    def image(colors: Any, drawn: Any) -> Any:
        return np.dstack([to_8_bits(colors), 255 * drawn]).astype(np.uint8)

    grey = np.dstack([error] * 3)
    return Images(image(before[..., :3], was), image(after[..., :3], now), image(grey, was | now))
