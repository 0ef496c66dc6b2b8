"""The languages, and how to tell them from a text."""

from typing import TYPE_CHECKING

from codemotion.languages import nv
from codemotion.languages.arb import Arb
from codemotion.languages.arb import grammar as arb_grammar
from codemotion.languages.arb import reader as arb_reader
from codemotion.languages.d3d9 import recognition as d3d9_recognition
from codemotion.languages.d3d9.recognition import is_bytecode
from codemotion.languages.glsl import reading as glsl_reading
from codemotion.languages.glsl.program import Preprocessing
from codemotion.languages.glsl.reading.language_detection import is_middle_stage, passed_names
from codemotion.languages.language import Baking, Group, Language, Link, PassReader, Program
from codemotion.source import ShaderError, Source, Span, Stage
from codemotion.source.recursion import deep_recursion
from codemotion.source.utf16 import utf16_text

if TYPE_CHECKING:
    from codemotion.languages.d3d9.language import Direct3D

__all__ = [
    "Group",
    "Language",
    "Link",
    "Preprocessing",
    "Program",
    "baking",
    "is_bytecode",
    "is_middle_stage",
    "language_of",
    "looks_like_shader",
    "pass_reader",
    "passed_names",
    "read_all",
    "read_lazily",
    "source_of",
    "stages_without_header",
]

_ARB = Arb()
# OpenGL lets one stage be NV and the other ARB, so the two differ only in how they are read.
_ASSEMBLIES = {"arb": _ARB, "nv": _ARB}
_HEADER_FINDERS = {"arb": arb_grammar.find_header, "nv": nv.find_header}
_READERS = {"arb": arb_reader.read, "nv": nv.read}


def language_of(program: Program) -> Language:
    if program.language in _ASSEMBLIES:
        return _ASSEMBLIES[program.language]
    if program.language == "d3d9":
        return _direct3d()
    from codemotion.languages.glsl.language import Glsl  # assembly users need not load it

    return Glsl()


def _direct3d() -> "Direct3D":
    from codemotion.languages.d3d9.language import Direct3D  # only its own users load it

    return Direct3D()


def baking() -> Baking:
    """Only GLSL has it, as only GLSL is drawn in graphs of passes."""
    from codemotion.languages.glsl import baking  # only its own users load it

    return baking


def source_of(data: bytes, name: str) -> Source:
    """A file's text. That of Direct3D bytecode is its listing."""
    if not is_bytecode(data):
        return Source.from_bytes(data, name)
    from codemotion.languages.d3d9.bytecode import disassemble

    return disassemble(data, name)


def pass_reader() -> PassReader:
    """For motion between passes, which are always GLSL."""
    from codemotion.languages.glsl import passes  # only its own users load it

    return passes


def looks_like_shader(source: Source) -> bool:
    has_header = (
        _next_header(source, 0) is not None or d3d9_recognition.find_header(source, 0) is not None
    )
    return has_header or glsl_reading.looks_like_glsl(source)


def stages_without_header(source: Source) -> frozenset[Stage]:
    """The stages that a text with no `!!` header appears to hold, even if it does not parse."""
    if stages := d3d9_recognition.stages_in(source):
        return stages
    return frozenset(glsl_reading.stages_in(source) if glsl_reading.looks_like_glsl(source) else ())


@deep_recursion()
def read_all(
    source: Source, preprocessing: Preprocessing | None = None, stage: Stage | None = None
) -> list[Program]:
    """Every program in a file, in order. There is at least one.

    GLSL does not say which stage it is; `stage` does, for a file that holds only one.
    """
    programs: list[Program] = []
    while found := _next_header(source, programs[-1].span.end if programs else 0):
        start, name = found
        programs.append(_READERS[name](source, start))
    offset = len(source.text) if programs else 0
    while (header := d3d9_recognition.find_header(source, offset)) is not None:
        programs.append(_direct3d().read(source, header))
        offset = programs[-1].span.end
    if not programs and glsl_reading.looks_like_glsl(source):
        stages = glsl_reading.stages_in(source)
        stages = (stage,) if stage and len(stages) == 1 else stages
        programs += (
            glsl_reading.read(source, each, preprocessing or Preprocessing()) for each in stages
        )
    if not programs:
        raise ShaderError.at(_why_no_program(source), source, Span(0, 0))
    return programs


def read_lazily(source: Source, preprocessing: Preprocessing) -> list[Program]:
    """`read_all`, but GLSL that holds both stages is parsed, and may fail, on its first use."""
    stages = glsl_reading.stages_in(source) if glsl_reading.looks_like_glsl(source) else ()
    if (
        not stages[1:]
        or _next_header(source, 0)
        or d3d9_recognition.find_header(source, 0) is not None
    ):
        return read_all(source, preprocessing)
    return [glsl_reading.UnparsedShader(source, stage, preprocessing) for stage in stages]


def _next_header(source: Source, start: int) -> tuple[int, str] | None:
    found = ((find(source, start), name) for name, find in _HEADER_FINDERS.items())
    return min(((at, name) for at, name in found if at is not None), default=None)


def _why_no_program(source: Source) -> str:
    head = source.text[:4096]
    if utf16_text(head.encode("utf-8", "surrogateescape")):
        return "the file is UTF-16, which no driver loads; save it as UTF-8 or ASCII"
    if head.startswith("DXBC"):
        return "this is bytecode for Direct3D 10 or later; only that of Direct3D 9 is supported"
    if "\0" in head.rstrip("\0"):
        return "this is a binary file, not a shader"
    if source.name.lower().endswith((".slangp", ".cgp")):
        return "of RetroArch's presets, only those for GLSL are read: give a .glslp file"
    if is_middle_stage(source):
        return "this is a geometry or tessellation shader; only the other two stages are read"
    if not source.text.strip():
        return "the file is empty"
    return "no program found: expected a header such as '!!ARBfp1.0', or GLSL with a main function"
