"""The map for maintainers matches the code."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from codemotion.motion.legality.reasons import Reason

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "architecture.md").read_text()


def test_the_example_is_what_the_dump_shows(tmp_path):
    shader = re.search(r"<!-- example -->\n```\n(.*?)```", PAGE, re.DOTALL)[1]
    (tmp_path / "shift.vfp").write_text(shader)
    command = [sys.executable, "-m", "codemotion", "explain", "--dump", tmp_path / "shift.vfp"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    shown = re.findall(r"```\n(== .*?)```", PAGE, re.DOTALL)
    printed = re.findall(r"^== .*?(?=^== |\Z)", done.stderr, re.DOTALL | re.MULTILINE)
    assert shown == [*printed[:4], printed[-1]]
    assert printed[-2] == "== place\nno plan is a gain\n"
    assert "==" not in done.stdout


def test_the_paths_that_it_names_exist():
    paths = re.findall(r"`([\w/]+/(?:[\w.]+)?)`", PAGE)
    folders = ROOT, ROOT / "codemotion"
    assert len(paths) > 40
    assert [path for path in paths if not any((each / path).exists() for each in folders)] == []


def test_every_reason_is_in_the_manual():
    manual = (ROOT / "docs" / "cli.md").read_text()
    assert [reason for reason in Reason if f"| `{reason}` |" not in manual] == []


def test_a_class_name_means_one_thing():
    modules = (ast.parse(path.read_text()) for path in (ROOT / "codemotion").rglob("*.py"))
    classes = (each for module in modules for each in module.body if isinstance(each, ast.ClassDef))
    names = Counter(each.name for each in classes)
    # Each language has a released `Interpreter`. GLSL's syntax nodes are written `tree.Literal`.
    assert {name for name in names if names[name] > 1} == {"Interpreter", "Literal", "Node"}
