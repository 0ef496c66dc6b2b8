"""A program written against a release keeps working."""

import io
import json
from dataclasses import make_dataclass
from pathlib import Path
from typing import NamedTuple

import click
import pytest

import codemotion
from tests.released.samples import RELEASES, folder_of, run
from tests.released.surface import breaking_changes, current_surface, describe, describe_command

pytestmark = pytest.mark.usefixtures("_in_a_copy_of_the_inputs")


def released_surface(release):
    return json.loads((folder_of(release) / "surface.json").read_text())


@pytest.mark.parametrize("release", RELEASES)
def test_the_released_surface_still_holds(release):
    assert breaking_changes(released_surface(release), current_surface()) == []


def test_optimize_group_takes_every_option_of_optimize():
    """Its signature says only `**options`."""
    files = {name: Path("project", name).read_text() for name in ("quad.vp", "scaled.fp")}
    (result,) = codemotion.optimize_group(
        files,
        [("quad.vp", "scaled.fp")],
        target="i915",
        assume="smooth-colors",
        texture_size=(64, 64),
        texel_size=None,
        texel_step=None,
        constants={"program.local[0]": (2, 2, 2, 2)},
        defines={"TAPS": 7},
        include_dirs=["project"],
    )
    assert (result.target.name, result.gain_from_motion) == ("i915", 1)


def test_the_documented_parts_of_parsed_programs_and_evidence():
    vertex, fragment = (Path("project", name).read_text() for name in ("quad.vp", "offset_a.fp"))
    program = codemotion.parse(fragment)
    assert (program.language, program.stage, program.text) == ("arb", "fragment", fragment.rstrip())
    evidence = codemotion.optimize(vertex, fragment).evidence
    assert (evidence.kind, evidence.proved, evidence.reason) == ("proved", True, "")


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("--version", 0),
        ("optimize project/quad.vp project/offset_a.fp --config empty.toml", 0),
        ("optimize project/quad.vp project/offset_a.fp --config empty.toml --check", 1),
        ("optimize project/offset_a.fp --config empty.toml --check", 0),
        ("check project/offset_a.fp --config empty.toml", 0),
        ("optimize --no-such-option project", 2),
        ("optimize missing.fp", 2),
        ("check missing.fp", 2),
        ("explain invalid.fp", 2),
        ("verify invalid.fp invalid.fp", 2),
        ("bench invalid.fp", 2),
        ("view invalid.fp", 2),
        ("run no_such_filter invalid.fp -o out.png", 2),
    ],
)
def test_exit_statuses(command, status):
    """The stored JSON outputs have further ones."""
    assert run(command).exit_code == status


def test_the_exit_status_of_an_interrupted_run():
    class Interrupted(io.BytesIO):
        def read(self, size=-1):
            if size:
                raise KeyboardInterrupt
            return b""

    assert run("optimize -", input=Interrupted()).exit_code == 130


# The rest shows that the comparison can fail.


def changes(old, new):
    return breaking_changes(dict(describe("name", old)), dict(describe("name", new)))


def test_the_loss_of_any_released_name_is_found():
    released, current = released_surface(RELEASES[0]), current_surface()
    for name in ("codemotion.parse", "codemotion.pipeline.Device.name", "$ codemotion optimize -i"):
        without = {key: value for key, value in current.items() if key != name}
        assert breaking_changes(released, without) == [f"{name} is gone"]


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        (lambda a, b=1: 0, lambda a, b=1, c=2, *, d=3: 0, False),
        (lambda a: 0, lambda a=1, *rest, **more: 0, False),
        (lambda a, *, b=1, c=2: 0, lambda a, c=2, b=1: 0, False),
        (lambda a, /: 0, lambda b: 0, False),
        (lambda a, b: 0, lambda a: 0, True),
        (lambda a, b: 0, lambda a, c: 0, True),
        (lambda a, b: 0, lambda b, a: 0, True),
        (lambda a, b=1: 0, lambda a, c=2, b=1: 0, True),
        (lambda a: 0, lambda a, b: 0, True),
        (lambda a: 0, lambda a, *, b: 0, True),
        (lambda a=1: 0, lambda a: 0, True),
        (lambda a=1: 0, lambda a=2: 0, True),
        (lambda a, b: 0, lambda a, *, b: 0, True),
        (lambda a: 0, lambda a, /: 0, True),
        (lambda *rest: 0, lambda a=1, *rest: 0, True),
        (lambda **more: 0, lambda: 0, True),
    ],
)
def test_changes_to_a_function(old, new, breaks):
    assert bool(changes(old, new)) == breaks


def test_changes_to_a_class():
    old = make_dataclass("Old", ["a", "b"])
    assert not changes(old, make_dataclass("Renamed", ["a", "b", ("c", int, 0)]))
    for fields in (["a"], ["b", "a"], ["a", "b", "c"]):
        assert changes(old, make_dataclass("New", fields))
    assert changes(type("Error", (ValueError,), {}), type("Error", (Exception,), {}))

    class Two(NamedTuple):
        a: int
        b: int

    class Three(NamedTuple):
        a: int
        b: int
        c: int = 0

    assert changes(Two, Three) == ["name: unpacks was a b, and is a b c"]


@pytest.mark.parametrize(
    ("spellings", "settings", "breaks"),
    [
        (["--mode", "-m", "--kind"], {"type": click.Choice("abc")}, False),
        (["--mode"], {}, True),
        (["--kind", "-m"], {}, True),
        (["--mode", "-m"], {"type": click.Choice("ac")}, True),
        (["--mode", "-m"], {"default": "b"}, True),
        (["--mode", "-m"], {"required": True}, True),
        (["--mode", "-m"], {"is_flag": True}, True),
    ],
)
def test_changes_to_an_option(spellings, settings, breaks):
    def surface(spellings, **settings):
        option = click.Option(spellings, **{"type": click.Choice("ab"), "default": "a"} | settings)
        command = click.Command("name", params=[option])
        return dict(describe_command("name", command, click.Context(command)))

    old, new = surface(["--mode", "-m"]), surface(spellings, **settings)
    assert bool(breaking_changes(old, new)) == breaks
