"""The library's entry points: texts in, results out."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from codemotion.ir.promises import OptionError
from codemotion.languages import Program, read_all, source_of
from codemotion.optimize.collecting import rewritten_text
from codemotion.optimize.grouping import error_on
from codemotion.optimize.options import Constants, TargetName, make_options, make_preprocessing
from codemotion.optimize.result import Programs, Result, Rewrite, Text
from codemotion.optimize.steps import optimize_pairs
from codemotion.source import Source, Stage


def parse(
    text: str | bytes,
    *,
    name: str = "<shader>",
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
) -> Program:
    """Reads one program, telling its language and stage from the text. `name` is for errors."""
    first, *others = read_all(_source(text, name), make_preprocessing(defines, include_dirs))
    if others:
        raise error_on(others[0], "expected one program, but a second one starts here")
    return first


def optimize(
    vertex_text: Text | None,
    fragment_text: Text,
    *,
    target: TargetName = None,
    assume: str | Iterable[str] = (),
    texture_size: Sequence[int] | None = None,
    texel_size: str | None = None,
    texel_step: str | None = None,
    constants: Constants | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    native: bool = False,
    host: str | os.PathLike[str] | None = None,
) -> Result[Text]:
    """Moves work from a fragment program to its vertex program, and verifies the rewrite.

    For a file that holds both programs, pass its text twice; both results are then the whole
    rewritten file. Raises `ShaderError` for a fault in a shader and `OptionError` for a bad option.
    """
    vertex_name = None if vertex_text is None else "<vertex>"
    texts = {"<fragment>": fragment_text}
    if vertex_text == fragment_text:
        vertex_name = "<fragment>"
    elif vertex_text is not None:
        texts["<vertex>"] = vertex_text
    (result,) = optimize_group(
        texts,
        [(vertex_name, "<fragment>")],
        target=target,
        assume=assume,
        texture_size=texture_size,
        texel_size=texel_size,
        texel_step=texel_step,
        constants=constants,
        defines=defines,
        include_dirs=include_dirs,
        native=native,
        host=host,
    )
    return result


def optimize_group(
    texts: Mapping[str, Text], pairs: Iterable[tuple[str | None, str]], **options: Any
) -> list[Result[Text]]:
    """Optimizes programs that share partners, so that every pairing still works.

    `texts` maps names to files, and `pairs` names each (vertex, fragment) pairing that the host
    uses. The options are those of `optimize`. There is a result for each pair, and results that
    share a file agree on its text, unless `new-vertex-program` gives each a copy of its own.
    """
    preprocessing = make_preprocessing(
        options.pop("defines", None), options.pop("include_dirs", ()), options.get("host")
    )
    settings, pairs = make_options(**options), list(pairs)
    vertices, fragments = {v for v, _ in pairs}, {f for _, f in pairs}

    @cache
    def programs_in(name: str) -> list[Program]:
        if name not in texts:
            raise OptionError(f"a pair names '{name}', which is not among the texts")
        role = Stage.FRAGMENT if name in fragments else Stage.VERTEX
        is_both = name in vertices and name in fragments
        return read_all(_source(texts[name], name), preprocessing, None if is_both else role)

    def program(name: str, stage: Stage) -> Program:
        return only_program(programs_in(name), stage)

    stated = [
        Programs(None if v is None else program(v, Stage.VERTEX), program(f, Stage.FRAGMENT))
        for v, f in pairs
    ]
    results = optimize_pairs(stated, settings)
    shared = [r for r in results if "new-vertex-program" not in r.promises]

    def text_of(result: Rewrite, stage: int, own: str | None) -> Any:
        original = result.original[stage]
        if own is None:
            return None
        if original and any(result is each for each in shared):
            own = rewritten_text(original.source, shared)
        model = (original or result.original.fragment).source
        return model.encode(own) if isinstance(texts[model.name], bytes) else own

    return [
        replace(r, vertex=text_of(r, 0, r.vertex), fragment=text_of(r, 1, r.fragment))  # type: ignore[misc]
        for r in results
    ]


def only_program(programs: Sequence[Program], stage: Stage) -> Program:
    """The one program of this stage among those of a file."""
    matches = [program for program in programs if program.stage is stage]
    if not matches:
        found = programs[0]
        raise error_on(found, f"expected a {stage} program, but this is a {found.stage} program")
    if matches[1:]:
        raise error_on(matches[1], f"expected one {stage} program, but a second one starts here")
    return matches[0]


def _source(text: str | bytes, name: str) -> Source:
    return source_of(text, name) if isinstance(text, bytes) else Source(text, name)
