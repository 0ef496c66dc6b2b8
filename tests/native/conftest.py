import pytest

from codemotion.native import Toolchain, UnavailableError
from tests.support.driver import unavailable


@pytest.fixture
def toolchain():
    try:
        return Toolchain.find()
    except UnavailableError as error:
        return unavailable(str(error))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
