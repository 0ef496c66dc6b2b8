"""`codemotion bench`, as a user runs it."""

import json
import re
import shutil
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from bench import gallery
from codemotion.cli import bench, main
from codemotion.gl import Timing
from codemotion.optimize.timing import measure
from codemotion.report.timings import verdict

pytestmark = pytest.mark.usefixtures("driver")


def run(*arguments):
    command = ["bench", "--size=16", "--rounds=6", *map(str, arguments)]
    return CliRunner().invoke(main, command, catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("gaussian7.vfp", "advection.vfp"):
        shutil.copy(gallery.SHADERS / name, name)
    return tmp_path


def test_the_table_names_the_driver_and_every_pair(driver, folder):
    outcome = run(".")
    assert outcome.exit_code == 0
    name, method, _, _, advection, blur, *_ = outcome.stdout.splitlines()
    assert name == driver.name
    assert method.startswith("16x16 pixels, 6 interleaved rounds")
    unchanged = re.fullmatch(
        r"advection.vfp 4 -> 4 (\S+) - - - unchanged", " ".join(advection.split())
    )
    assert float(unchanged[1]) > 0
    assert blur.split()[:4] == ["gaussian7.vfp", "21", "->", "14"]


def test_json_holds_the_figures(driver):
    outcome = run(
        gallery.SHADERS / "gaussian9.vfp",
        "--format=json",
        f"--config={gallery.SHADERS / 'promises.toml'}",
    )
    report = json.loads(outcome.stdout)
    assert (report["version"], report["driver"], report["rounds"]) == (1, driver.name, 6)
    (pair,) = report["pairs"]
    assert "texel-aligned" in pair["promises"]
    assert pair["instructions"] == {"before": 28, "after": 10}
    assert pair["time"]["interval"][0] <= pair["time"]["ratio"] <= pair["time"]["interval"][1]
    assert pair["picture"]["verdict"] == "same"
    assert pair["picture"]["largest_error"] < 1e-4


def test_a_files_name_stays_text_in_the_chart(folder):
    name = "a$^$ &b.vfp"
    (folder / "gaussian7.vfp").rename(name)
    assert run(".", "--chart=times.SVG").exit_code == 0
    assert {name, "advection.vfp"} <= set(ElementTree.parse("times.SVG").getroot().itertext())


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--chart=times.txt", "must end in one of .svg"),
        ("--chart=absent/times.svg", "no folder 'absent'"),
        ("--chart=times.svg", "pip install '.[chart]'"),
        ("--rounds=5", "not in the range"),
        ("--size=0", "not in the range"),
        ("--size=16x5000", "not in the range"),
        ("--size=wide", "such as 1920x1080"),
        ("--set=gain=1", "read no uniform 'gain'"),
        ("--set=program.local[0]=nan", "finite"),
        ("--texture=absent.png", "cannot read the texture absent.png"),
        ("--attribute=a=normal", "ROLE is one of"),
        ("--against=advection.vfp", "one pair or preset a side"),
    ],
)
def test_bad_options_are_refused_before_any_timing(folder, monkeypatch, option, words):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    outcome = run(".", option)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert words in outcome.stderr


def test_a_broken_file_does_not_stop_the_others(folder):
    (folder / "broken.fp").write_text("!!ARBfp1.0\nMOV result.color;\nEND\n")
    outcome = run(".")
    assert outcome.exit_code == 2
    assert "broken.fp:2:" in outcome.stderr
    assert "21 -> 14" in outcome.stdout


def test_a_different_picture_is_a_finding(folder, monkeypatch):
    wrong = replace(gallery.optimized("gaussian7"), rewritten=gallery.optimized("box").rewritten)
    monkeypatch.setattr(bench, "optimize_pairs", lambda pairs, options: [wrong])
    outcome = run("gaussian7.vfp")
    assert outcome.exit_code == 1
    assert "different picture" in outcome.stdout


@pytest.mark.parametrize(
    ("low", "high", "drawn", "word"),
    [
        (0.8, 0.9, 1, "faster"),
        (0.9, 1.01, 1, "no difference"),
        (1.1, 1.2, 1, "slower"),
        (0.8, 0.9, 0.1, "too little drawn"),
    ],
)
def test_verdicts(driver, low, high, drawn, word):
    measured = measure(driver, "", gallery.optimized("gaussian7"), size=8, rounds=6)
    timing = Timing((low + high) / 2, low, high, 1, drawn, "cpu")
    assert verdict(replace(measured, timing=timing)) == word
