"""JSON output keeps every key that a release wrote, with its type and its value."""

import json
from fnmatch import fnmatchcase

import pytest

from tests.released.samples import COMMANDS, RELEASES, folder_of, json_output

# Only the types of these must stay: prose and measurements.
FREE_VALUES = (
    "*.message",
    "*.todo.*.text",
    "*.todo.*.c",
    "output.pairs.*.offers",  # how many there are
    "output.driver",
    "output.largest_error",
    "output.pairs.*.time.*",
    "output.pairs.*.picture.largest_error",
)
# Strings from a fixed set, of which the measured time picks one.
FREE_IN_BENCH = ("output.pairs.*.verdict",)
# These hold the random scene of a mismatch, so their own keys are data.
SCENE = "output.evidence.*"
# The next release corrected how GLSL's uniforms are counted, and its values hold in their place.
SUPERSEDED = {("9df253b", "optimize-glsl"): ("*.parameters", "*.vertex_parameters")}
# A new varying is named after the author's text, and the output follows the rewrite.
FREE_IN_GLSL = ("*.steps.*.carriers.*",)


def losses(old, new, free=FREE_VALUES, path=""):
    """A line for each part of `old` that `new` lacks or has changed. New keys are allowed."""
    if type(old) is not type(new):
        yield f"{path} was {old!r}, and is {new!r}"
    elif fnmatchcase(path, SCENE):
        return
    elif isinstance(old, dict):
        for key, value in old.items():
            inner = f"{path}.{key}".lstrip(".")
            yield from losses(value, new[key], free, inner) if key in new else [f"{inner} is gone"]
    elif isinstance(old, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, free, f"{path}.{index}")
    elif old != new and not any(fnmatchcase(path, pattern) for pattern in free):
        yield f"{path} was {old!r}, and is {new!r}"


@pytest.mark.usefixtures("_in_a_copy_of_the_inputs")
@pytest.mark.parametrize("name", COMMANDS)
def test_the_output_holds_all_that_each_release_wrote(name, request):
    free = FREE_VALUES + FREE_IN_GLSL * ("glsl" in name)
    if name == "bench":
        request.getfixturevalue("driver")  # skips where there is none
        free += FREE_IN_BENCH
    new = json_output(name)
    stored = {release: folder_of(release) / "json" / f"{name}.json" for release in RELEASES}
    # A command may be newer than a release.
    stored = {release: path for release, path in stored.items() if path.exists()}
    assert stored
    for release, path in stored.items():
        old, superseded = json.loads(path.read_text()), SUPERSEDED.get((release, name), ())
        assert list(losses(old, new, free + superseded)) == [], release


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        ({"line": 2, "message": "reworded", "added": 1}, []),
        ({"row": 2, "message": "text"}, ["problems.0.line is gone"]),
        ({"line": 1, "message": "text"}, ["problems.0.line was 2, and is 1"]),
        ({"line": 2.0, "message": "text"}, ["problems.0.line was 2, and is 2.0"]),
        ({"line": 2, "message": None}, ["problems.0.message was 'text', and is None"]),
    ],
)
def test_the_comparison_can_fail(problem, expected):
    old = {"problems": [{"line": 2, "message": "text"}]}
    assert list(losses(old, {"problems": [problem]})) == expected
