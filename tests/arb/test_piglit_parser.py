"""Piglit's parser tests: a file must be refused exactly when it is marked FAIL."""

import os
from pathlib import Path

import pytest

from codemotion.languages.arb.grammar import find_header
from codemotion.languages.arb.reader import read
from codemotion.source import ShaderError, Source


def is_refused(source):
    try:
        read(source, find_header(source))
    except ShaderError:
        return True
    return False


def test_every_file_is_accepted_or_refused_as_marked():
    folder = os.environ.get("CODEMOTION_PIGLIT")
    if not folder:
        pytest.skip("CODEMOTION_PIGLIT does not name a folder of Piglit's tests")
    marked, refused = {}, {}
    for path in sorted(Path(folder, "parser").glob("ARB?p1.0/*.txt")):
        source = Source.from_bytes(path.read_bytes(), f"{path.parent.name}/{path.name}")
        # A file of the wrong stage fails only because of the target that Piglit loads it into.
        if f"!!{path.parent.name}" in source.text:
            marked[source.name] = "FAIL" in source.text
            refused[source.name] = is_refused(source)
    assert len(marked) == 291  # 43 of them with NVIDIA's options
    assert refused == marked
