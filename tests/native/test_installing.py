"""Fetching the compilers. `make test` does the real fetch; these are the ways it can fail."""

import shutil

import pytest

from codemotion.native import installing
from tests.support.small_project import run


@pytest.fixture
def folder(tmp_path, monkeypatch):
    if not (shutil.which("apt-get") and installing.KEYRING.exists()):
        pytest.skip("this is not a system with apt and Debian's keys")
    monkeypatch.setenv("CODEMOTION_COMPILERS", str(tmp_path / "my cache" / "compilers"))
    monkeypatch.setattr(installing, "MIRROR", f"file:{tmp_path}/mirror")
    return tmp_path / "my cache" / "compilers"


def test_a_mirror_with_no_signature_is_refused_and_the_old_folder_stays(folder, tmp_path):
    (release := tmp_path / "mirror/dists/trixie/Release").parent.mkdir(parents=True)
    release.write_text("Suite: trixie\nArchitectures: arm64 amd64\nComponents: main\n")
    folder.mkdir(parents=True)
    (folder / "codemotion-compilers.json").write_text("old")
    assert "is not signed" in run("devices", "--install-compilers", status=2).stderr
    assert [each.name for each in folder.parent.rglob("*")] == [
        "compilers",
        "codemotion-compilers.json",
    ]


@pytest.mark.parametrize("other", ["manifest.json", "codemotion-compilers.json", "usr"])
def test_a_folder_with_other_files_is_not_replaced(folder, other):
    folder.mkdir(parents=True)
    (folder / other).touch()
    (folder / "notes.txt").touch()
    assert "holds other files" in run("devices", "--install-compilers", status=2).stderr
    assert (folder / "notes.txt").exists()


def test_what_is_missing_is_named(folder, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "needs apt-get, dpkg" in run("devices", "--install-compilers", status=2).stderr
