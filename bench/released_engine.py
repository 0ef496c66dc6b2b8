"""Rewrites pairs with an earlier commit of the optimizer, in a process of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.corpus.subjects import Subject

_ROOT = Path(__file__).parent.parent
_SCRIPT = """
import contextlib, json, sys, codemotion
changed = {}
for _, name, vertex, fragment in json.load(sys.stdin):
    with contextlib.suppress(codemotion.ShaderError):
        result = codemotion.optimize(vertex, fragment, target=sys.argv[1])
        if result.changed:
            changed[name] = result.vertex, result.fragment
json.dump(changed, sys.stdout)
"""


def rewrites_at(commit: str, subjects: Sequence[Subject], target: str) -> dict[str, list[str]]:
    """The new vertex and fragment texts of those that it changes, by name. Needs git's history."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=_ROOT)
    with TemporaryDirectory() as tree:
        subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
        printed = subprocess.check_output(
            [sys.executable, "-c", _SCRIPT, target],
            input=json.dumps(subjects).encode(),
            cwd=tree,
            env={**os.environ, "PYTHONPATH": tree},
        )
    return json.loads(printed)
