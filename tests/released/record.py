"""Stores the surface and the sample files of a release: `python -m tests.released.record COMMIT`.

The commit's own code writes them, from a temporary copy. A stored release is never edited.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
import zarr

from codemotion.pipeline import Device, filters
from tests.released import samples
from tests.released.surface import current_surface


def record_commit(commit):
    folder = samples.folder_of(commit)
    if folder.exists():
        sys.exit(f"{folder} exists already")
    with tempfile.TemporaryDirectory() as tree:
        archive = subprocess.check_output(["git", "archive", commit], cwd=samples.HERE.parents[1])
        subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
        shutil.copytree(Path(tree, "grammars"), Path(tree, "codemotion/grammars"))
        shutil.copytree(samples.HERE, Path(tree, "tests/released"), dirs_exist_ok=True)
        script = f"from tests.released.record import record; record({str(folder)!r})"
        environment = {**os.environ, "PYTHONPATH": tree}
        subprocess.run([sys.executable, "-c", script], cwd=tree, env=environment, check=True)


def record(folder):
    """With whichever codemotion is imported."""
    folder = Path(folder)
    (folder / "json").mkdir(parents=True)
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in current_surface().items())
    (folder / "surface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    with chdir(samples.INPUTS):  # in the temporary copy
        for name in samples.COMMANDS:
            text = json.dumps(samples.json_output(name), indent=1)
            (folder / "json" / f"{name}.json").write_text(text + "\n")
    _record_tuning(folder / "tuning")
    _record_incomplete_arrays(folder / "incomplete")


def _record_tuning(folder):
    os.environ["CODEMOTION_CACHE"] = str(folder)
    with samples.sample_device() as device:
        for job, options, schedule in samples.TUNINGS.values():
            device.tune(job, samples.IMAGE, schedule=schedule, **options)


def _record_incomplete_arrays(folder):
    def interrupt(done, total):
        raise KeyboardInterrupt

    folder.mkdir()
    zeros = np.zeros(samples.SHAPE, np.float32)
    np.save(folder / "whole.npy", zeros)
    zeros.tofile(folder / "raw.f32")
    zarr.create_array(folder / "array.zarr", data=zeros)
    with Device("numpy") as device:
        for path in sorted(folder.iterdir()):
            with suppress(KeyboardInterrupt):
                device.run(filters.box(), zeros, out=samples.open_array(path), progress=interrupt)


if __name__ == "__main__":
    (commit,) = sys.argv[1:]
    record_commit(commit)
