"""Results as one page that needs no script, no network and no other file."""

from collections import Counter
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from codemotion.optimize.result import Rewrite
from codemotion.passes.sample_picture import SIZE, own_size
from codemotion.passes.sizes import picture_sizes
from codemotion.report.lanes import LETTERS, lane_map, lanes_named
from codemotion.report.listing import lines_of, new_lines_of, notes_on, pair_name, side_by_side
from codemotion.report.native import native_rows
from codemotion.report.pass_diagram import diagram
from codemotion.report.renders import (
    DIFFERENCE_GAIN,
    DrawnPreset,
    PresetRewrite,
    Render,
    render_all,
)
from codemotion.report.summary import where_and_why
from codemotion.report.timings import milliseconds
from codemotion.source.diagnostics import printable

_HUES = 8
_MOST_OPEN = 3  # with more pairs than this, each starts folded


class _Section:
    """One pair, as the template needs it."""

    def __init__(self, anchor: str, result: Rewrite, render: Render | str | None) -> None:
        self.anchor, self.result, self.render = anchor, result, render
        old, new = result.original, result.rewritten
        self.name = pair_name(old)
        self.vertex = side_by_side(
            lines_of(old.vertex), new_lines_of(old.vertex, new.vertex, result.vertex)
        )
        self.fragment = side_by_side(
            lines_of(old.fragment, result.steps),
            new_lines_of(old.fragment, new.fragment, result.fragment),
        )
        self.interpolators = lane_map(result)
        self.saved = result.before.instructions - result.after.instructions
        self.exceeded = result.target.exceeded(result.after)
        self.now_fits = result.target.now_fits(result.before, result.after)
        self.reasons = Counter(step.reason for step in result.steps if step.reason).most_common()

    @property
    def is_one_text(self) -> bool:
        vertex, fragment = self.result.original
        return bool(vertex and (vertex.source, vertex.span) == (fragment.source, fragment.span))

    def marks(self, text: str) -> str:
        """A class for each carrier that the text names. Lines that share one light up together."""
        return " ".join(
            f"c{number % _HUES}"
            for number, each in enumerate(self.interpolators)
            if (lanes_named(each.input, text) or lanes_named(each.output, text)) and each.carries
        )

    def writer_of(self, carrier: str) -> int | None:
        """The line of the rewritten vertex program that fills a carrier, a new one if any does."""
        for each in self.interpolators:
            if lanes := lanes_named(each.input, carrier):
                for row in sorted(self.vertex, key=lambda row: not row.differs):
                    # A GLSL declaration names it too, so only what is left of an `=` counts.
                    text = row.new.text if row.new else ""
                    is_declaration = "=" not in text and "," not in text
                    written = "" if is_declaration else text.partition("=")[0]
                    if row.new and lanes & lanes_named(each.output, written):
                        return row.new.number
        return None


class _PresetSection:
    def __init__(
        self, anchor: str, preset: PresetRewrite, drawn: DrawnPreset, results: Mapping[str, Rewrite]
    ) -> None:
        self.anchor, self.name, self.drawn = anchor, printable(preset.name), drawn
        graph = preset.rewritten
        self.passes = len(graph.passes)
        self.changed = {each.name for each in graph.passes if each not in preset.original.passes}
        sizes = picture_sizes(graph.passes, SIZE, own_size(preset.original, SIZE))
        self.diagram = diagram(graph, sizes, results, drawn.timings)


def page(results: Sequence[Rewrite], presets: Sequence[PresetRewrite] = ()) -> str:
    """The whole report. It has pictures if a driver can be opened, or else says why not."""
    presets = sorted(presets, key=lambda preset: not preset.changed)
    renders = render_all(results, presets)
    by_file = {result.original.fragment.source.name: result for result in results}
    preset_sections = [
        _PresetSection(f"g{number}", *each, by_file)
        for number, each in enumerate(zip(presets, renders.by_preset, strict=True), 1)
    ]
    sections = [
        _Section(f"p{number}", *each)
        for number, each in enumerate(zip(results, renders.by_result, strict=True), 1)
    ]
    sections.sort(key=lambda section: (not section.result.changed, -section.saved))
    environment = Environment(
        loader=PackageLoader("codemotion.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = lambda text: "\n".join(map(printable, str(text).split("\n")))
    environment.filters["native_rows"] = native_rows
    environment.filters["milliseconds"] = milliseconds
    environment.filters["notes"] = notes_on
    environment.filters["where_and_why"] = where_and_why
    return environment.get_template("page.html").render(
        sections=sections,
        presets=preset_sections,
        anchors={each.result.original.fragment.source.name: each.anchor for each in sections},
        renders=renders,
        is_open=len(sections) <= _MOST_OPEN and not presets,
        are_presets_open=len(presets) <= _MOST_OPEN,
        hues=_HUES,
        letters=LETTERS,
        gain=DIFFERENCE_GAIN,
    )
