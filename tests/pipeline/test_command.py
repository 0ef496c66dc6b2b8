"""`codemotion run`, and the examples."""

import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

from codemotion.cli import main
from tests.support.pipeline import noise

ROOT = Path(__file__).parents[2]
RGBA = np.random.default_rng(0).integers(0, 256, (6, 9, 4), dtype=np.uint8)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, *more, device="numpy", status=0):
    arguments = ["run", *more, *line.split(), "--device", device]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr


def dilated(pixels):
    return ndimage.grey_dilation(pixels, (3, 3, 1)[: pixels.ndim], mode="nearest")


@pytest.mark.parametrize(
    ("saved", "read"),
    [("1", "L"), ("L", "L"), ("LA", "LA"), ("RGB", "RGB"), ("RGBA", "RGBA"), ("P", "RGBA")],
)
def test_every_kind_of_png(saved, read):
    Image.fromarray(RGBA).convert(saved).save("in.png")
    assert run("dilate in.png -o out.png") == ""
    expected = dilated(np.asarray(Image.open("in.png").convert(read)))
    assert_array_equal(np.asarray(Image.open("out.png")), expected, strict=True)


def test_sixteen_bits_are_kept_or_their_loss_is_reported():
    deep = RGBA.view(np.uint16)[..., 0]
    Image.fromarray(deep).save("grey.png")
    assert run("dilate grey.png -o out.png") == ""
    assert_array_equal(np.asarray(Image.open("out.png")), dilated(deep), strict=True)
    cv2.imwrite("color.png", np.dstack([deep] * 3))
    assert "read at 8 bits" in run("dilate color.png -o out.png")


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_jpeg_is_turned_upright(mode):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RGBA).convert(mode).save("in.JPG", exif=exif)
    run("dilate in.JPG -o out.npy")
    stored = np.asarray(Image.open("in.JPG").convert("RGB"))
    assert_array_equal(np.load("out.npy"), dilated(np.rot90(stored, -1)))


def test_a_chain_streams_a_fortran_array():
    image = noise(50, 40)
    np.save("in.npy", np.asfortranarray(image.astype(">f8")))
    run("gaussian(1) sobel:axis=0 in.npy -o new/out.npy --boundary wrap --memory 20kB")
    expected = ndimage.sobel(ndimage.gaussian_filter(image, 1, mode="wrap"), 0, mode="wrap")
    assert_allclose(np.load("new/out.npy"), expected, atol=1e-5)


def test_a_derivative_leaves_a_picture_visible():
    Image.fromarray(RGBA).save("in.png")
    run("laplace in.png -o out.png")
    assert_array_equal(np.asarray(Image.open("out.png"))[..., 3], RGBA[..., 3])


@pytest.mark.usefixtures("gl")
def test_a_pair_from_the_gallery():
    image = np.random.default_rng(0).integers(0, 256, (4, 256, 3), dtype=np.uint8)
    Image.fromarray(image).save("in.png")
    run("in.png -o out.png", str(ROOT / "shaders/gaussian7.vfp"), device="gl")
    expected = ndimage.gaussian_filter1d(image / 1, 1.5, 1, radius=3, mode="nearest")
    assert_allclose(np.asarray(Image.open("out.png")), expected, atol=0.501)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("blur in.png -o out.png", "unknown filter 'blur'"),
        ("gaussian in.png -o out.png", "write it as gaussian:sigma=..."),
        ("gaussian:two in.png -o out.png", "cannot read the filter"),
        ("box:0 in.png -o out.png", "size must be"),
        ("blur.fp in.png -o out.png", "blur.fp: error: No such file"),
        ("box in.png -o in.png", "never overwrites"),
        ("box in.png -o out.jpg", "no alpha"),
        ("box in.png -o out.gif", "must end in"),
        ("box in.png -o out.png --dtype float32", "write a .npy"),
        ("box in.png -o out.png --set a=1", "for shader pairs"),
        ("box cut.png -o out.png", "cannot read cut.png"),
        ("box text.png -o out.png", "not a PNG"),
        ("box text.npy -o out.npy", "cannot read text.npy"),
    ],
)
def test_faults_get_a_message_and_write_nothing(line, message):
    Image.fromarray(RGBA).save("in.png")
    Path("cut.png").write_bytes(Path("in.png").read_bytes()[:100])
    for name in ("text.png", "text.npy"):
        Path(name).write_text("text")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(line, status=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(("name", "picture"), [("heat", "heat.png"), ("photo", "photo.jpg")])
def test_an_example_draws_the_picture_in_the_docs(name, picture):
    runpy.run_path(str(ROOT / f"examples/{name}.py"))["main"](picture)
    drawn, shown = (
        np.asarray(Image.open(p), int) for p in (picture, ROOT / "docs/images" / picture)
    )
    assert np.abs(drawn - shown).mean() < 0.5


@pytest.mark.parametrize("name", ["himeno", "acoustic_wave"])
def test_a_volume_example_agrees_with_numpy_and_with_its_picture(name):
    assert runpy.run_path(str(ROOT / f"examples/{name}.py"))["main"]("out.png") < 1e-5
    paths = "out.png", ROOT / f"docs/images/{name}.png"
    drawn, shown = (np.asarray(Image.open(path), int) for path in paths)
    assert np.abs(drawn - shown).mean() < 0.5


def test_himeno_agrees_with_numpy_for_any_coefficients(reference):
    example = runpy.run_path(str(ROOT / "examples/himeno.py"))
    *arrays, inside = example["problem"]((5, 6, 7))
    arrays = [*np.random.default_rng(0).random((len(arrays), 5, 6, 7), np.float32) / 2, inside]
    found = reference.run(example["himeno"], *arrays, steps=3)
    np.testing.assert_allclose(found, example["in_numpy"](*arrays, steps=3), atol=1e-5)


def test_the_first_example_in_the_docs_runs():
    names = {}
    exec((ROOT / "docs/pipeline.md").read_text().split("```python")[1].split("```")[0], names)
    assert names["total"] == pytest.approx(names["image"].sum(dtype=float), rel=1e-5)
