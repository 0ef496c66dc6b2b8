"""The gallery's pairs and real applications' pairs, of every language, in one form."""

from collections.abc import Iterator
from typing import NamedTuple

from bench import gallery, glsl_gallery
from bench.corpus import real_d3d9
from bench.corpus.real_assembly import real_pairs
from bench.corpus.real_glsl import real_glsl
from codemotion.languages import read_all
from codemotion.optimize.options import make_preprocessing
from codemotion.optimize.result import Programs
from codemotion.source import Source, Stage


class Subject(NamedTuple):
    language: str
    name: str
    vertex: str | None
    fragment: str

    @property
    def length(self) -> int:
        """In characters. A file that holds both stages counts once."""
        return sum(map(len, {self.vertex or "", self.fragment}))


def gallery_subjects() -> Iterator[Subject]:
    for name in gallery.NAMES:
        yield Subject("arb", f"gallery/{name}", *gallery.texts(name))
    for path in sorted(gallery.SHADERS.glob("nv/*.vfp")):
        yield Subject("nv", f"gallery/nv/{path.stem}", *gallery.texts(f"nv/{path.stem}"))
    for path in sorted(gallery.SHADERS.glob("d3d9/*.psh")):
        texts = path.with_suffix(".vsh").read_text(), path.read_text()
        yield Subject("d3d9", f"gallery/d3d9/{path.stem}", *texts)
    for name in glsl_gallery.NAMES:
        yield Subject("glsl", f"gallery/glsl/{name}", *glsl_gallery.texts(name))


def real_subjects() -> Iterator[Subject]:
    """Needs CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS."""
    for language in ("arb", "nv"):
        yield from (Subject(language, *pair) for pair in real_pairs(dialect=language))
    yield from (Subject("d3d9", *pair) for pair in real_d3d9.real_pairs())
    yield from real_glsl_subjects()


def real_glsl_subjects() -> Iterator[Subject]:
    return (Subject("glsl", pair.name, *pair.texts()) for pair in real_glsl())


def programs(vertex: str | None, fragment: str, host: str | None = None) -> Programs:
    """Equal texts are one file, whose stages get the same macros."""
    is_one_file = vertex == fragment

    def read(text: str, stage: Stage):
        source = Source(text, "both" if is_one_file else str(stage))
        found = read_all(source, make_preprocessing(None, (), host), None if is_one_file else stage)
        return next(program for program in found if program.stage is stage)

    return Programs(vertex and read(vertex, Stage.VERTEX), read(fragment, Stage.FRAGMENT))
