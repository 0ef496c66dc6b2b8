"""The compilers themselves: what they report, and what becomes of one that fails."""

import sys
from dataclasses import dataclass, replace

import pytest

from codemotion.native import CHIPS, Compiler, Toolchain, UnavailableError, compiler_for
from codemotion.native import toolchain as toolchains
from tests.support.phone_filters import BLUR, VERTEX, fragment

REPORTED = {
    "mali400": {"spills"},
    "vc4": {"cycles", "registers", "threads"},
    "v3d": {"cycles", "registers", "spills", "threads"},
    "mali-t860": {"bundles", "registers", "spills", "threads"},
    "mali-g31": {"tuples", "cycles", "spills", "threads"},
    "adreno320": {"registers", "spills", "threads"},
    "r300": {"lookups", "cycles", "registers"},
    "r500": {"lookups", "cycles", "registers"},
}
STAND_IN = """
import json, os, sys, time
print(json.dumps({"renderer": "Mali450"}), flush=True)
for line in sys.stdin:
    text = json.loads(line)[1]
    open("asked", "a").write(text + " ")
    if text == "crash":
        os.abort()
    time.sleep(60 * (text == "hang"))
    message = f"FS shader: {len(text)} inst"
    print(json.dumps({"messages": [message], "error": "", "printed": ""}), flush=True)
"""


@dataclass(frozen=True)
class Scripted(Toolchain):
    """No known shader crashes Mesa on every version, so a script plays the compiler."""

    script: str = STAND_IN

    def command(self, chip):
        return [sys.executable, "-c", self.script]

    def environment(self, chip):
        return {}


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEMOTION_CACHE", str(tmp_path / "cache"))
    return Scripted(tmp_path, "1.0")


@pytest.mark.parametrize("chip", CHIPS)
def test_each_chip_counts_both_stages(toolchain, chip):
    plain, blur = (compiler_for(chip).compile(VERTEX, each) for each in (fragment(""), BLUR))
    assert set(blur.fragment) == {"instructions", *REPORTED[chip]}
    assert 0 < plain.cost < blur.cost - 6
    assert blur.vertex["instructions"] > 0


def test_a_text_that_compiles_to_the_same_code_is_counted_again(toolchain):
    arb = "!!ARBfp1.0\nTEX result.color, fragment.texcoord[0], texture[0], 2D;\nEND"
    for vertex, text in ((VERTEX, fragment("")), (None, fragment("")), (None, arb)):
        costs = [compiler_for("mali400").compile(vertex, text + "\n" * n).cost for n in (1, 2)]
        assert costs == [1, 1]


def test_a_refusal_has_the_compilers_words(toolchain):
    assert "undeclared" in compiler_for("vc4").compile(VERTEX, fragment("x;")).refused


def test_a_vertex_shader_that_the_chip_cannot_take_is_a_refusal(toolchain):
    chain = "".join(f"uv = sin(uv.yx * {n}.5) + uv;" for n in range(150))
    vertex = VERTEX.replace("uv = coordinate;", f"uv = coordinate; {chain}")
    assert "vertex" in compiler_for("mali400").compile(vertex, fragment("")).refused


@pytest.mark.parametrize(("text", "words"), [("crash", "crashed"), ("hang", "no answer in 2 s")])
def test_a_crash_or_a_hang_costs_one_pair(scripted, tmp_path, text, words):
    compiler = Compiler("mali400", scripted, seconds=2)
    first, failed, again, last = (compiler.compile(None, t) for t in ("ab", text, text, "abc"))
    assert (first.cost, last.cost) == (2, 3)
    assert words in failed.refused
    assert failed.compiler_failed
    assert again == failed
    assert (tmp_path / "asked").read_text() == f"ab {text} abc "
    assert len(list(tmp_path.glob("cache/native/*"))) == 2


def test_reports_are_cached_by_text_and_version(scripted, tmp_path):
    for each, text in ((scripted, "a"), (scripted, "a"), (scripted, "b")):
        assert Compiler("mali400", each).compile(None, text).cost == 1
    Compiler("mali400", replace(scripted, mesa="2.0")).compile(None, "a")
    assert (tmp_path / "asked").read_text() == "a b a "
    for entry in tmp_path.glob("cache/native/*"):
        entry.write_text('{"version": 1, "mess')
    assert Compiler("mali400", scripted).compile(None, "b").cost == 1


def test_another_gpu_is_not_taken_for_the_chip(scripted):
    with pytest.raises(UnavailableError, match=r"VideoCore IV does not start: Mesa chose Mali450"):
        Compiler("vc4", scripted).compile(None, "a")


def test_a_compiler_that_does_not_start_says_why(scripted):
    broken = replace(scripted, script="raise SystemExit('no libEGL')")
    with pytest.raises(UnavailableError, match=r"does not start: no libEGL.*--install-compilers"):
        Compiler("vc4", broken).compile(None, "a")


def test_only_another_processor_needs_qemu(tmp_path, monkeypatch):
    def command(machine):
        monkeypatch.setattr(toolchains.platform, "machine", lambda: machine)
        return Toolchain(tmp_path, "1.0").command(CHIPS["vc4"])

    emulator, *emulated = command("x86_64")
    assert emulator.endswith("qemu-aarch64")
    assert command("aarch64") == emulated
