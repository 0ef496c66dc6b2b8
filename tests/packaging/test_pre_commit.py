"""The hooks of `.pre-commit-hooks.yaml`, run by pre-commit during real commits."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.small_project import BOTH, BROKEN, FRAGMENT, VERTEX, make

ROOT = Path(__file__).parents[2]


def git(*arguments, cwd=None, check=True):
    done = subprocess.run(["git", *arguments], cwd=cwd, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def hook_repository(tmp_path_factory):
    """A repository with the project's manifest, and a git that ignores the user's settings."""
    folder = tmp_path_factory.mktemp("hooks")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            patch.delenv(name)
        (folder / "gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
        patch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("PRE_COMMIT_HOME", str(folder / "cache"))
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        repository = folder / "repository"
        git("init", repository)
        manifest = ".pre-commit-hooks.yaml"
        (repository / manifest).write_bytes((ROOT / manifest).read_bytes())
        git("add", ".", cwd=repository)
        git("commit", "--message=Hooks", cwd=repository)
        yield {
            "repo": str(repository),
            "rev": git("rev-parse", "HEAD", cwd=repository).stdout.strip(),
        }


@pytest.fixture
def start(hook_repository, tmp_path, monkeypatch):
    """Makes a repository that has committed `files`, and then installs the hooks in it."""
    monkeypatch.chdir(tmp_path)

    def start(files, *hooks):
        # `system` runs the installed command. `python` would first download the dependencies.
        hooks = [{"language": "system", **hook} for hook in hooks]
        config = {"repos": [{**hook_repository, "hooks": hooks}]}
        make({".pre-commit-config.yaml": json.dumps(config), **files})
        git("init")
        git("add", ".")
        git("commit", "--message=Start")
        subprocess.run([sys.executable, "-m", "pre_commit", "install"], check=True)

    return start


def commit(files):
    make(files)
    git("add", "--all")
    return git("commit", "--message=Change", check=False)


BOTH_HOOKS = ({"id": "codemotion"}, {"id": "codemotion-check"})


@pytest.mark.parametrize("args", [["shaders"], ["--target", "r300"], ["--check", "shaders"]])
def test_a_gain_stops_the_commit_whatever_the_args(start, args):
    start({}, {"id": "codemotion", "args": args})
    done = commit({"shaders/a.vfp": BOTH})
    assert done.returncode == 1
    assert "1 file would change" in done.stderr
    assert Path("shaders/a.vfp").read_text() == BOTH


def test_a_commit_that_only_deletes_a_shader_is_checked(start):
    """With one of two vertex programs gone, the other is the partner and work can move."""
    start({"first.vp": VERTEX, "second.vp": VERTEX, "a.fp": FRAGMENT}, *BOTH_HOOKS)
    Path("second.vp").unlink()
    done = commit({})
    assert done.returncode == 1
    assert "2 files would change" in done.stderr
    assert "Skipped" not in done.stderr


def test_a_repository_whose_only_shaders_are_ignored_passes(start):
    start({".gitignore": "build/\n", "build/a.vfp": BOTH, "build/b.fp": BROKEN}, *BOTH_HOOKS)
    done = commit({"notes.txt": "No shader here."})
    assert (done.returncode, done.stderr.count("Passed")) == (0, 2), done.stderr


def test_an_invalid_shader_stops_a_commit_in_a_linked_work_tree(start, monkeypatch, tmp_path):
    """There git sets GIT_DIR for the hook."""
    start({".gitignore": "/shaders/old.fp\n"}, {"id": "codemotion-check", "args": ["shaders"]})
    git("worktree", "add", "linked")
    monkeypatch.chdir(tmp_path / "linked")
    done = commit({"shaders/old.fp": BROKEN, "shaders/new.fp": BROKEN})
    assert done.returncode == 1
    assert "shaders/new.fp:2:19: error" in done.stderr
    assert "old.fp" not in done.stderr
