"""Every command that draws a translation says so."""

import json
from functools import partial

import pytest
from click.testing import CliRunner

from bench import gallery
from codemotion.cli import main
from codemotion.gl import TRANSLATED
from codemotion.optimize import fastest, timing

pytestmark = pytest.mark.usefixtures("driver")

PAIR = [gallery.SHADERS / "d3d9" / f"gaussian7.{suffix}" for suffix in ("vsh", "psh")]
QUICK = ("--size=16", "--rounds=6")


def run(*arguments):
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.output


def test_bench_names_only_the_translated_pairs():
    paths = *PAIR, gallery.SHADERS / "gaussian7.vfp"
    (note,) = (line for line in run("bench", *QUICK, *paths).splitlines() if TRANSLATED in line)
    assert "gaussian7.psh" in note
    assert "gaussian7.vfp" not in note


def test_bench_says_so_in_json():
    (pair,) = json.loads(run("bench", *QUICK, "--format=json", *PAIR))["pairs"]
    assert (pair["translated"], pair["picture"]["verdict"]) == (True, "same")


def test_the_report_and_verify_say_so(tmp_path):
    run("optimize", *PAIR, "-o", tmp_path / "out", "--report", tmp_path / "report.html")
    assert "translation to GLSL" in (tmp_path / "report.html").read_text(encoding="utf-8")
    rewritten = [tmp_path / "out" / path.name for path in PAIR]
    assert TRANSLATED.lower() in run("verify", "--driver", *PAIR, *rewritten).lower()


def test_measuring_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(fastest, "time_results", partial(timing.time_results, size=8, rounds=6))
    assert TRANSLATED in run("optimize", *PAIR, "--measure", "-o", tmp_path)
