"""Which files are found, and which programs are taken to go together."""

import os
from pathlib import Path

import pytest

from codemotion.project import Settings, load_project
from tests.support.small_project import BOTH, BROKEN, FRAGMENT, VERTEX, fragment, make, vertex


def load(files, *paths, **settings):
    make(files)
    return load_project([Path(path) for path in paths or "."], Settings(**settings))


def pairs(project):
    return {(pair.vertex_name, pair.fragment.label) for pair in project.pairs}


def said(project):
    return "\n".join(map(str, project.problems))


@pytest.mark.parametrize(
    ("vertex_name", "fragment_name"),
    [
        ("blur.vp", "blur.fp"),
        ("blur_vert.txt", "Blur_frag.txt"),
        ("blur.vp.txt", "blur.fp.txt"),
        ("blurVS.arb", "blurPS.arb"),
        ("vertex", "fragment"),
    ],
)
def test_by_name(vertex_name, fragment_name):
    project = load({vertex_name: VERTEX, fragment_name: FRAGMENT, "other.vp": VERTEX})
    assert pairs(project) == {(vertex_name, fragment_name)}


def test_the_file_comes_before_the_name():
    assert pairs(load({"a.dat": BOTH, "a.vp": VERTEX})) == {("a.dat", "a.dat")}


def test_a_name_in_another_folder_proves_nothing():
    project = load({"vp/add.txt": VERTEX, "vp/mul.txt": VERTEX, "fp/add.txt": FRAGMENT})
    assert pairs(project) == {(None, "fp/add.txt")}


def test_by_varyings():
    files = {"a.vp": vertex(1), "b.vp": vertex(2), "x.fp": fragment(2), "y.fp": fragment(2)}
    project = load(files)
    assert pairs(project) == {("b.vp", "x.fp"), ("b.vp", "y.fp")}
    assert len(project.jobs) == 1


@pytest.mark.parametrize(
    ("others", "candidates"),
    [
        ({"a.vp": VERTEX, "b.vp": VERTEX}, "a.vp, b.vp"),
        ({"x.vp": VERTEX, "x.vert": VERTEX, "b.vp": VERTEX}, "x.vert, x.vp"),
        ({"a.vp": VERTEX, "a.fp": FRAGMENT}, "a.vp"),
        ({"a.vp": VERTEX, "b.vp": "!!ARBvp1.0\nbroken"}, "a.vp, b.vp"),
    ],
)
def test_doubt_gives_no_partner_and_names_the_candidates(others, candidates):
    project = load({"x.fp": FRAGMENT, **others}, assume=("new-vertex-program",))
    assert (None, "x.fp") in pairs(project)
    assert f"Candidates: {candidates};" in said(project)
    assert not project.jobs[-1].options.assumptions.promises


def test_several_programs_in_one_file():
    project = load({"all": vertex(1) + vertex(2) + fragment(2) + fragment(1)})
    assert pairs(project) == {("all:5", "all:9"), ("all:1", "all:16")}


@pytest.mark.parametrize("names", [("one", "two"), ("two", "one")])
def test_two_files_are_a_pair_whatever_their_names(names):
    assert pairs(load({"one": vertex(5), "two": FRAGMENT}, *names)) == {("one", "two")}


def test_two_files_that_are_complete_stay_apart():
    assert pairs(load({"a": BOTH, "b": BOTH}, "a", "b")) == {("a", "a"), ("b", "b")}


def test_links_to_one_vertex_program_make_one_job():
    make({"lib/quad": VERTEX})
    os.symlink("lib/quad", "a.vp")
    os.link("lib/quad", "b.vp")
    project = load({"a.fp": FRAGMENT, "b.fp": FRAGMENT})
    assert [len(job.pairs) for job in project.jobs] == [2]


def test_a_walk_passes_over_what_is_no_shader():
    os.mkfifo("pipe")
    os.symlink("nowhere", "dangling")
    os.symlink(".", "loop")
    files = {
        "a.vfp": BOTH,
        "host.c": 'const char *p = "!!ARBfp1.0\\n"\n  "END";',
        "raw.cpp": 'auto p = R"(\n!!ARBfp1.0\nMOV result.color, %s;\nEND)";',
        "notes.txt": "Programs start with !!ARBfp1.0, always.",
        "game.exe": b"MZ\0\0" + FRAGMENT.encode(),
        ".git/old.fp": BROKEN,
        "empty": "",
    }
    project = load(files)
    assert [str(file.path) for file in project.files] == ["a.vfp"]
    assert not project.problems


def test_a_walk_warns_of_a_shader_in_utf16():
    project = load({"a.fp": FRAGMENT.encode("utf-16"), "b.vfp": BOTH})
    assert "a.fp:1:1: warning: skipped: the file is UTF-16" in said(project)
    assert not project.failed


@pytest.mark.parametrize("doubtful", [BROKEN, FRAGMENT, "!!FP1.0\nEND\n"])
def test_exclusive_pair_yields_to_a_program_that_may_share_the_vertex_program(doubtful):
    files = {"a.vp": VERTEX, "a.fp": FRAGMENT, "z.fp": doubtful}
    project = load(files, assume=("exclusive-pair",))
    assert not project.jobs[0].options.assumptions.promises
    assert "a.vp: warning: exclusive-pair is not used, because z.fp" in said(project)


def test_exclusive_pair_holds_if_the_stray_program_needs_other_varyings():
    files = {"a.vp": VERTEX, "a.fp": FRAGMENT, "z.fp": fragment(3)}
    project = load(files, assume=("exclusive-pair",))
    assert project.jobs[0].options.assumptions.promises == {"exclusive-pair"}


def test_no_carrier_goes_where_a_possible_partner_reads_unwritten_lanes():
    half = VERTEX.replace("result.texcoord[0]", "result.texcoord[0].xy")
    project = load({"a.vp": half, "a.fp": FRAGMENT, "z.fp": FRAGMENT.replace("TEX a", "TXP a")})
    assert pairs(project) == {(None, "a.fp"), (None, "z.fp")}
