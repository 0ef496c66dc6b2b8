import shutil

import pytest

from tests.released.samples import INPUTS


@pytest.fixture
def _in_a_copy_of_the_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(INPUTS, tmp_path / "inputs"))
