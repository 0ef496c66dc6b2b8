"""A run deletes nothing but the one array or file that it replaces."""

import mmap
import os
import sys
import tempfile

import numpy as np
import pytest
import zarr
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

from codemotion.pipeline import PipelineError, filters

IMAGE = np.arange(64, dtype="f4").reshape(8, 8)
BOX = filters.box(3)

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:Duplicate name")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(device, source, out, why):
    before = contents(out.parent)
    with pytest.raises(PipelineError, match=why):
        device.run(BOX, source, out=out)
    assert contents(out.parent) == before


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("kind", ["plain", "consolidated", "with a shape"])
def test_a_group_stays(reference, tmp_path, version, kind):
    path = tmp_path / "group.zarr"
    group = zarr.open_group(path, zarr_format=version)
    raw = group.create_array("raw", data=IMAGE)
    if kind == "consolidated":
        zarr.consolidate_metadata(path)
    elif kind == "with a shape":
        group.attrs["shape"] = [8, 8]
    for source in (raw, IMAGE):
        assert_refused(reference, source, path, "not a Zarr array")
    (link := tmp_path / "link.zarr").symlink_to(path)
    assert_refused(reference, IMAGE, link, "not a Zarr array")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["notes.txt", "2024", "c/0/mask.npy", "inner/zarr.json"])
def test_an_array_with_other_files_in_its_folder_stays(reference, tmp_path, version, name):
    path = tmp_path / "out.zarr"
    zarr.create_array(path, data=IMAGE, zarr_format=version)
    (path / name).parent.mkdir(parents=True, exist_ok=True)
    (path / name).write_text("mine")
    assert_refused(reference, IMAGE, path, f"{name} in it is no part of the array")


@pytest.mark.parametrize("separator", "./")
@pytest.mark.parametrize(("version", "encoding"), [(2, "v2"), (3, "v2"), (3, "default")])
def test_one_array_is_replaced_however_it_names_its_chunks(
    reference, tmp_path, version, encoding, separator
):
    path, keys = tmp_path / "out.zarr", {"name": encoding, "separator": separator}
    zarr.create_array(path, data=IMAGE, chunks=(4, 4), zarr_format=version, chunk_key_encoding=keys)
    assert_array_equal(reference.run(BOX, IMAGE, out=path)[:], reference.run(BOX, IMAGE))
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_arrives_during_the_run_stays(reference, tmp_path):
    path = tmp_path / "out.zarr"
    zarr.create_array(path, data=IMAGE)
    with pytest.raises(PipelineError, match="no part of the array"):
        reference.run(BOX, IMAGE, out=path, progress=lambda *_: (path / "late").touch())
    assert (path / "late").exists()
    assert_array_equal(zarr.open_array(path)[:], IMAGE)


def test_a_zip_store_stays(reference, tmp_path):
    path = tmp_path / "all.zarr"
    with zarr.storage.ZipStore(path, mode="w") as store:
        zarr.create_array(store, name="raw", data=IMAGE)
    assert_refused(reference, IMAGE, path, "ZIP archive")


@pytest.mark.parametrize("kind", ["url", "wrapped"])
def test_the_input_is_known_through_any_local_store(reference, tmp_path, kind):
    path = tmp_path / "in.zarr"
    store = zarr.create_array(path, data=IMAGE).store
    if kind == "url":
        store = zarr.storage.FsspecStore.from_url(path.as_uri())
    else:
        store = zarr.storage.WrapperStore(store)
    assert_refused(reference, zarr.open_array(store), path, "shares its storage")


class Wrapper:
    def __init__(self, array):
        self.shape, self.dtype, self._array = array.shape, array.dtype, array

    def __getitem__(self, index):
        return self._array[index]


VIEWS = {
    "second mapping": lambda file, _: np.memmap(file, "f4", "r", shape=(8, 8)),
    "mmap": lambda file, _: np.frombuffer(mmap.mmap(file.fileno(), 256), "f4").reshape(8, 8),
    "strides": lambda _, out: as_strided(out),
    "buffer": lambda _, out: np.asarray(memoryview(out)),
    "wrapper": lambda _, out: Wrapper(out),
}


@pytest.mark.parametrize("kind", VIEWS)
def test_the_input_is_known_through_any_view_of_a_file_with_no_name(reference, kind):
    with tempfile.TemporaryFile() as file:
        out, apart = np.memmap(file, "f4", "w+", shape=(2, 8, 8))
        out[...] = IMAGE
        view = VIEWS[kind](file, out)
        with pytest.raises(PipelineError, match="shares its storage"):
            reference.run(BOX, view, out=out)
        reference.run(BOX, view, out=apart)
        assert_array_equal(out, IMAGE)
        assert_array_equal(apart, reference.run(BOX, IMAGE))


def test_the_input_is_known_through_a_read_only_store_in_memory(reference):
    out = zarr.create_array(zarr.storage.MemoryStore(), data=IMAGE)
    with pytest.raises(PipelineError, match="shares its storage"):
        reference.run(BOX, zarr.open_array(out.store, mode="r"), out=out)
    assert_array_equal(out[...], IMAGE)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says which file is mapped")
def test_a_file_that_has_taken_the_name_of_a_memmap_is_not_marked(reference, tmp_path):
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", "f4", IMAGE.shape)
    reference.run(BOX, IMAGE, out=tmp_path / "out.npy")
    before, seen = contents(tmp_path), []
    reference.run(BOX, IMAGE, out=out, progress=lambda *_: seen.append(contents(tmp_path)))
    assert seen
    assert all(each == before for each in seen)


def test_a_file_with_the_name_of_the_mark_stays(reference, tmp_path):
    (tmp_path / "out.npy.incomplete").write_text("mine")
    assert_refused(reference, IMAGE, tmp_path / "out.npy", "is in the way")


def test_a_pipe_stays(reference, tmp_path):
    os.mkfifo(path := tmp_path / "out.npy")
    assert_refused(reference, IMAGE, path, "not a regular file")
    assert path.is_fifo()


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["old.zarr", "new.zarr", "inner/old.zarr"])
def test_a_member_of_a_group_is_written_only_as_an_open_array(reference, tmp_path, version, name):
    path = tmp_path / "group.zarr"
    group = zarr.open_group(path, zarr_format=version)
    for each in ("old.zarr", "inner/old.zarr"):
        group.create_array(each, data=IMAGE)
    zarr.consolidate_metadata(path)
    assert_refused(reference, IMAGE, path / name, "inside the Zarr group")
    reference.run(BOX, IMAGE, out=zarr.open_group(path)["old.zarr"])
    assert_array_equal(zarr.open_group(path)["old.zarr"][:], reference.run(BOX, IMAGE))
