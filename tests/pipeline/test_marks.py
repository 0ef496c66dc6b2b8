"""An unfinished part of a file stays marked until a run has written that part."""

import mmap
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.format import open_memmap
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

from codemotion.pipeline import PipelineError, filters, marks

IMAGE = np.arange(2500, dtype="f4").reshape(50, 50)
BOX = filters.box(3)
NOTE = "A codemotion run has started writing this array, and has not finished.\n"

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux says what is mapped")


def interrupt(device, out):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        device.run(BOX, IMAGE, out=out, memory=9000, progress=stop)


def assert_unfinished(device, array):
    with pytest.raises(PipelineError, match="did not finish"):
        device.reduce("sum", array)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_one_frame_does_not_unmark_another(reference, tmp_path, axis):
    series = open_memmap(tmp_path / "a.npy", "w+", "f4", tuple(np.roll([2, 50, 50], axis).tolist()))
    first, second = np.moveaxis(series, axis, 0)
    interrupt(reference, first)
    reference.run(BOX, IMAGE, out=second)
    assert_unfinished(reference, first)
    reference.run(BOX, IMAGE, out=first)
    assert list(tmp_path.iterdir()) == [tmp_path / "a.npy"]


def test_an_interrupted_frame_can_be_made_again_from_a_finished_one(reference, tmp_path):
    series = open_memmap(tmp_path / "a.npy", "w+", "f4", (2, 50, 50))
    series[0] = IMAGE
    interrupt(reference, series[1])
    assert_unfinished(reference, series)
    reference.run(BOX, series[0], out=series[1])
    assert_array_equal(np.load(tmp_path / "a.npy")[1], reference.run(BOX, IMAGE))


def test_a_whole_file_can_be_made_again_in_halves(reference, tmp_path):
    out = open_memmap(tmp_path / "a.npy", "w+", "f4", IMAGE.shape)
    interrupt(reference, out)
    reference.run(BOX, IMAGE[:25], out=out[:25])
    assert_unfinished(reference, out)
    with pytest.raises(ValueError, match="pickle"):
        np.load(tmp_path / "a.npy")
    reference.run(BOX, IMAGE[25:], out=out[25:])
    assert_array_equal(np.load(tmp_path / "a.npy")[25:], reference.run(BOX, IMAGE[25:]))
    assert list(tmp_path.iterdir()) == [tmp_path / "a.npy"]


def test_a_smaller_file_in_its_place_is_unmarked(reference, tmp_path):
    interrupt(reference, np.memmap(tmp_path / "raw", "f4", "w+", shape=IMAGE.shape))
    reference.run(BOX, IMAGE[:9], out=np.memmap(tmp_path / "raw", "f4", "w+", shape=(9, 50)))
    assert list(tmp_path.iterdir()) == [tmp_path / "raw"]


@pytest.mark.parametrize("note", [NOTE, NOTE[:20], ""])
def test_a_mark_with_no_version_covers_the_whole_file(reference, tmp_path, note):
    out = open_memmap(tmp_path / "a.npy", "w+", "f4", IMAGE.shape)
    (tmp_path / "a.npy.incomplete").write_text(note)
    assert_unfinished(reference, out[:1])
    interrupt(reference, out)
    assert_unfinished(reference, out[:1])
    reference.run(BOX, IMAGE, out=out)
    assert list(tmp_path.iterdir()) == [tmp_path / "a.npy"]


@pytest.mark.parametrize("mark", ["no version", "first byte alone"])
def test_a_mark_that_names_no_part_stays_until_every_frame_is_written(reference, tmp_path, mark):
    series = open_memmap(tmp_path / "a.npy", "w+", "f4", (3, 50, 50))
    with open(tmp_path / "a.npy", "r+b") as file:
        file.write(b"?")
    if mark == "no version":
        (tmp_path / "a.npy.incomplete").write_text(NOTE)
    for frame in series:
        assert_unfinished(reference, series[-1])
        with pytest.raises(ValueError, match="pickle"):
            np.load(tmp_path / "a.npy")
        reference.run(BOX, IMAGE, out=frame)
    assert_array_equal(np.load(tmp_path / "a.npy")[2], reference.run(BOX, IMAGE))
    assert list(tmp_path.iterdir()) == [tmp_path / "a.npy"]


def test_a_strided_view_is_unmarked_although_a_piece_of_it_was_written_meanwhile(
    reference, tmp_path
):
    whole = open_memmap(tmp_path / "a.npy", "w+", "f4", (60, 60))
    interrupt(reference, whole[5:55, 5:55])
    reference.run(BOX, np.ones((10, 60), "f4"), out=whole[:10])
    assert_unfinished(reference, whole)
    reference.run(BOX, IMAGE, out=whole[5:55, 5:55])
    assert list(tmp_path.iterdir()) == [tmp_path / "a.npy"]


@on_linux
def test_runs_on_two_frames_at_once_keep_their_marks(tmp_path):
    series = open_memmap(tmp_path / "a.npy", "w+", "f4", (3, 50, 50))

    def write(frame):
        for _ in range(200):
            marks.check_finished(series[0])
            marks.check_markable(tmp_path / "a.npy")
            with marks.marked(frame), pytest.raises(PipelineError):
                marks.check_finished(frame)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(write, series[1:]))
    assert list(tmp_path.iterdir()) == [tmp_path / "a.npy"]


@on_linux
def test_its_folder_may_be_renamed_during_the_run(reference, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    series = open_memmap(old / "a.npy", "w+", "f4", (2, 50, 50))
    reference.run(BOX, IMAGE, out=series[0], progress=lambda *_: new.exists() or old.rename(new))
    assert list(new.iterdir()) == [new / "a.npy"]


@on_linux
def test_a_file_that_was_renamed_is_marked(reference, tmp_path):
    out = open_memmap(tmp_path / "a.npy", "w+", "f4", IMAGE.shape)
    (tmp_path / "a.npy").rename(tmp_path / "new name.npy")
    interrupt(reference, out)
    assert (tmp_path / "new name.npy.incomplete").exists()
    with pytest.raises(ValueError, match="pickle"):
        np.load(tmp_path / "new name.npy")


@on_linux
def test_a_file_may_be_renamed_during_the_run(reference, tmp_path):
    old, new = tmp_path / "a.npy", tmp_path / "b.npy"

    def rename(*_):
        if not new.exists():
            old.rename(new)
            old.write_text("another file")

    reference.run(BOX, IMAGE, out=open_memmap(old, "w+", "f4", IMAGE.shape), progress=rename)
    assert_array_equal(np.load(new), reference.run(BOX, IMAGE))
    assert old.read_text() == "another file"
    assert sorted(tmp_path.iterdir()) == [old, new]


@on_linux
@pytest.mark.parametrize("kind", ["memmap", "buffer", "strided"])
def test_a_path_does_not_replace_a_mapped_input_of_any_name(reference, tmp_path, kind):
    np.save(tmp_path / "a.npy", IMAGE)
    mapped = np.load(tmp_path / "a.npy", "r")
    with open(tmp_path / "a.npy", "rb") as file:
        buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    sources = {
        "memmap": mapped,
        "buffer": np.ndarray(IMAGE.shape, "f4", buffer, mapped.offset),
        "strided": as_strided(mapped),
    }
    path = (tmp_path / "a.npy").rename(tmp_path / "b.npy")
    with pytest.raises(PipelineError, match="shares its storage"):
        reference.run(BOX, sources[kind], out=path)
    assert_array_equal(np.load(path), IMAGE)
