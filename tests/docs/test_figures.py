"""The pages show the recorded figures, and a benchmark's output becomes a record."""

import re
import shlex
import shutil

import pytest

from bench import figures

TRIALS = """\
to seed 99: 100 pairs, 98 rewritten, 0 failed (13 s, 0.12 CPU s a pair)
FAILED: --language nv --seed 150 --count 1
Traceback (most recent call last):
to seed 199: 200 pairs, 197 rewritten, 1 failed (31 s, 0.13 CPU s a pair)
on softpipe
     1  skipped: a reason  (seed 7)
"""


@pytest.mark.parametrize("page", figures.PAGES, ids=lambda page: page.name)
def test_a_page_shows_the_records(page):
    text = page.read_text()
    assert "<!-- figures: " in text
    assert text == figures.filled(text), "run `python -m bench.figures`"


def test_each_section_is_shown_once_and_each_record_has_a_section():
    shown = re.findall(r"<!-- figures: (\S+) -->", figures.PAGES[0].read_text())
    assert sorted(shown) == sorted(figures.SECTIONS)
    assert {path.stem for path in figures.RESULTS.iterdir()} <= figures.SECTIONS.keys()


@pytest.fixture
def page(tmp_path, monkeypatch):
    """A copy of the figures' page, which is written from a copy of the records."""
    copy = tmp_path / "figures.md"
    shutil.copy(figures.PAGES[0], copy)
    monkeypatch.setattr(figures, "PAGES", [copy])
    monkeypatch.setattr(figures, "RESULTS", shutil.copytree(figures.RESULTS, tmp_path / "results"))
    monkeypatch.setattr(figures, "_commit", lambda name: name)  # a source archive has no history
    return copy


def test_a_log_gives_its_last_tally_and_its_failures(page, tmp_path):
    (log := tmp_path / "log").write_text(TRIALS)
    method = ["--commit", "abc1234", "--date", "2030-01-02", "--note", 'A "long" run.']
    assert figures.main(["random-nv", "--log", str(log), *method]) == 0
    text = page.read_text()
    assert "| 199 | 200 | 197 | 1 |\n\nSeeds that failed: 150.\n\nOn softpipe.\n" in text
    assert '2030-01-02, commit abc1234. A "long" run.' in text


def test_a_run_that_misses_a_bar_is_recorded(page):
    output = "Before \\d.\n| Case | Ratio |\n| --- | --- |\n| slow | 99.0 |\nAfter.\n    a detail"
    command = f"printf %s {shlex.quote(output)}; exit 1"
    assert figures.main(["speed", "--command", command]) == 1
    expected = "Before \\d.\n\n| Case | Ratio |\n| --- | --- |\n| slow | 99.0 |\n\nAfter.\n"
    assert figures.read_record("speed")["figures"] == expected
    assert expected in page.read_text()


@pytest.mark.parametrize("section", ["speed", "random-nv", "costs-softpipe", "fuzzing"])
def test_a_run_with_no_figures_leaves_the_record(page, section):
    before = page.read_text()
    assert figures.main([section, "--command", "echo no driver"]) == 1
    assert page.read_text() == before


def test_the_headlines_follow_the_records(page):
    path = figures.RESULTS / "real-arb.toml"
    path.write_text(re.sub(r"(\| drop-in .*\| )0\.\d\d \(", r"\g<1>0.12 (", path.read_text()))
    text = figures.filled("<!-- figures: headlines -->\n<!-- end -->")
    assert "| Real ARB programs, instructions | 0.12 |" in text
