"""What the benchmark of the chips bakes into a lone pass."""

from bench.chips import baked
from bench.corpus.subjects import programs
from tests.glsl.test_hosts import CURVE, shader


def test_a_default_comes_from_another_pass_only_if_the_shader_has_none(tmp_path):
    texts = {
        "own": shader(CURVE, '#pragma parameter GAMMA "Gamma" 1.5 1.0 3.0 0.1'),
        "borrowing": shader(CURVE, ""),
        "last": shader(CURVE),
        "unused": shader(CURVE, ""),
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.glsl").write_text(text)
    lines = (f"shader{n} = {name}.glsl" for n, name in enumerate(["own", "borrowing", "last"]))
    (tmp_path / "all.glslp").write_text("\n".join(["shaders = 3", *lines, "GAMMA = 2.5"]))

    def result(name):
        pair = programs(texts[name], texts[name], "retroarch")
        return baked(pair, tmp_path / f"{name}.glsl", tmp_path, "retroarch", None).fragment.text

    assert "GAMMA = 1.5;" in result("own")
    assert "GAMMA = 2.2;" in result("borrowing")
    assert result("unused") == texts["unused"]
