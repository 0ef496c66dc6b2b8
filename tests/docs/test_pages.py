"""The README and the manual show what the product really does."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from codemotion.cli import main

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
PAGES = sorted((ROOT / "docs").glob("*.md"))


def block(marker):
    return re.search(rf"<!-- {marker} -->\n```\w+\n(.*?)```", README, re.DOTALL)[1]


def run(command, folder=ROOT):
    _, *arguments = shlex.split(command, comments=True)
    done = subprocess.run(
        [sys.executable, "-m", "codemotion", *arguments], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done


def test_the_diff_is_what_the_demo_prints():
    demo = run(re.search(r"^demo:.*\n\t(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1])
    parts = block("demo").split("...\n")
    assert re.search("(?s:.*)".join(f"^{re.escape(p)}" for p in parts), demo.stdout, re.MULTILINE)
    before, after = re.search(r"takes (\d+) fragment instructions to (\d+)", README).groups()
    assert f": {before} -> {after} " in demo.stderr


def test_the_commands_work(tmp_path):
    (tmp_path / "shaders").mkdir()
    for name in set(re.findall(r"shaders/[\w.]+", block("commands"))):
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, tmp_path / name)
    for command in block("commands").splitlines():
        run(command, tmp_path)


@pytest.mark.parametrize("page", ["contract.md", "languages.md"])
def test_the_examples_of_promises_gain(page):
    text = (ROOT / "docs" / page).read_text()
    commands = re.findall(r"^codemotion optimize .*", text, re.MULTILINE)
    assert commands
    for command in commands:
        done = run(command)
        assert "promises used" in done.stdout + done.stderr


def test_the_library_examples_run(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"```python\n(.*?)```", Path("docs/library.md").read_text(), re.DOTALL)
    exec("\n".join(examples), {})
    assert "fragment.texcoord[1].xy" in capsys.readouterr().out


def test_every_page_is_listed():
    assert [page.name for page in PAGES if f"](docs/{page.name}) |" not in README] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"#]*)#?([^)"]*)', prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_pages_that_the_code_names_exist():
    folders = (ROOT / name for name in ("bench", "codemotion", "examples", "tests"))
    texts = (path.read_text() for folder in folders for path in folder.rglob("*.py"))
    named = {name for text in texts for name in re.findall(r"\bdocs/\w+\.md", text)}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_options_in_the_manual_exist():
    commands = (main.get_command(None, name) for name in main.list_commands(None))
    parameters = [each for command in commands for each in command.params]
    options = {name for each in parameters for name in (*each.opts, *each.secondary_opts)}
    shown = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", (ROOT / "docs/cli.md").read_text()))
    assert shown - options == {"--help", "--binary"}  # click's own, and patch's
