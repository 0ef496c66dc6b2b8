"""Which lines a diff shows as changed."""

from pathlib import Path

from codemotion.project.changes import Change
from codemotion.project.shader_file import FileName
from codemotion.report.diff import unified_diff


def test_one_stages_header_is_not_matched_with_the_others():
    header = b"".join(b"uniform float u%d;\n" % n for n in range(9))
    moved = b"".join(b"uniform float p%d;\n" % n for n in range(12))
    text, path = b"#if defined(VERTEX)\n%b#elif defined(FRAGMENT)\n%b#endif\n", Path("a.glsl")
    old, new = text % (header, header + moved), text % (header + moved, header)
    _, _, *lines = unified_diff(Change([FileName(path, path)], old, new, path))
    assert {each[1:] for each in lines if each[:1] in b"+-"} == {*moved.splitlines(True)}
