"""The contract, as checks that any result must pass."""

import re
from collections import Counter

import codemotion
from bench.harness import glslang
from codemotion import gl
from codemotion.gl import Verdict
from codemotion.languages.glsl.reading.text_for_driver import driver_text
from codemotion.source import Stage

_COMMENTS = {"glsl": r"//[^\r\n]*|/\*.*?\*/", "d3d9": r"(?://|;)[^\r\n]*|/\*.*?\*/"}


def was_unverified(result):
    return any("did not verify" in warning.message for warning in result.warnings)


def check_text(vertex, fragment, result, **options):
    assert not result.target.violations(result.before, result.after)
    language = result.original.fragment.language
    # A comment may follow its code into the other program.
    old, new = (
        f"{v or ''}\n{f}" for v, f in ((vertex, fragment), (result.vertex, result.fragment))
    )
    assert not _comments(old, language) - _comments(new, language)
    for before, after in ((vertex, result.vertex), (fragment, result.fragment)):
        if before is not None:
            assert language == "glsl" or after.count("END") <= before.count("END")
    if not result.changed:
        assert (result.vertex, result.fragment) == (vertex, fragment)
    assert not codemotion.optimize(result.vertex, result.fragment, **options).changed


def _comments(text, language):
    pattern = _COMMENTS.get(language, r"#[^\r\n]*")
    return Counter(" ".join(comment.split()) for comment in re.findall(pattern, text, re.DOTALL))


def check_picture(driver, result):
    """Returns whether enough was drawn to tell, in every build."""
    original, rivals = result.original, [result.rewritten]
    if result.rewritten.vertex is not original.vertex and not result.promises:
        rivals.append((result.rewritten.vertex, original.fragment))
    differences = [gl.compare_builds(driver, original, each, result.conditions) for each in rivals]
    for difference in differences:
        assert difference.verdict is not Verdict.DIFFERENT, difference.message
    return all(difference.same for difference in differences)


def check_with_glslang(result):
    """The rewrite must be accepted in every configuration in which its original is."""
    for before, after in zip(result.original, result.rewritten, strict=True):
        if before and before.text != after.text:
            # A rewritten stage may test macros that its original did not.
            for configuration in before.units | after.units:
                if words := _complaint(driver_text(after, configuration), after.stage):
                    was_refused = _complaint(driver_text(before, configuration), before.stage)
                    assert was_refused, f"glslang refuses the rewrite as {configuration}: {words}"


def _complaint(text, stage):
    return glslang.complaint(*((text, None) if stage is Stage.VERTEX else (None, text)))
