"""MojoShader, the outside judge of Direct3D 9: its assembler, its reader and its GLSL."""

import ctypes
import re
from ctypes import POINTER, c_char_p, c_int, c_uint, c_void_p
from dataclasses import replace
from functools import cache, partial

import codemotion
from codemotion import gl
from codemotion.source import Stage
from codemotion.verify.conditions import Parameter
from tests.support.driver import unavailable

_PS_3_0 = b"\x00\x03\xff\xff"
_USAGES = {"normal": 3, "texcoord": 5, "color": 10}


class RefusedError(Exception):
    """MojoShader's complaints about a shader."""


class _Error(ctypes.Structure):
    _fields_ = (("message", c_char_p), ("file", c_char_p), ("position", c_int))


class _ParseData(ctypes.Structure):
    """The leading fields of MOJOSHADER_parseData."""

    _fields_ = (
        ("error_count", c_int),
        ("errors", POINTER(_Error)),
        ("profile", c_char_p),
        ("output", c_void_p),
        ("output_length", c_int),
    )


@cache
def _library():
    try:
        library = ctypes.CDLL("libmojoshader.so")
    except OSError:
        return unavailable("MojoShader is not installed (Debian: libmojoshader-dev)")
    array, hooks = (c_void_p, c_uint), (c_void_p,) * 3
    library.MOJOSHADER_assemble.argtypes = (
        *(c_char_p, c_char_p, c_uint),
        *array * 3,
        *(c_void_p, c_void_p, *hooks),
    )
    library.MOJOSHADER_parse.argtypes = (c_char_p, c_char_p, c_char_p, c_uint, *array * 2, *hooks)
    library.MOJOSHADER_assemble.restype = library.MOJOSHADER_parse.restype = POINTER(_ParseData)
    return library


def _output(pointer):
    data = pointer.contents
    try:
        if errors := data.errors[: data.error_count]:
            raise RefusedError("; ".join(f"{e.position}: {e.message.decode()}" for e in errors))
        return ctypes.string_at(data.output, data.output_length)
    finally:
        _library().MOJOSHADER_freeParseData(pointer)


def assemble(text):
    """Debian 12's build knows no predicates, and crashes on relative addressing in vs_1_1."""
    data = text.encode()
    arguments = (b"shader", data, len(data), *(None, 0) * 3, *[None] * 5)
    bytecode = _output(_library().MOJOSHADER_assemble(*arguments))
    return _with_usages(bytecode, text) if bytecode[:4] == _PS_3_0 else bytecode


def _with_usages(bytecode, text):
    """That build also leaves out the usage of each ps_3_0 input, which its own reader needs."""
    for name, index, number in re.findall(r"^\s*dcl_([a-z]+)(\d*)\w* v(\d)", text, re.MULTILINE):
        start = bytecode.index(b"\x1f\0\0\x02\0\0\0\x80" + bytes([int(number), 0])) + 4
        token = bytes([_USAGES[name], 0, int(index or 0), 0x80])
        bytecode = bytecode[:start] + token + bytecode[start + 4 :]
    return bytecode


def translate(bytecode, profile="glsl120"):
    arguments = (profile.encode(), b"main", bytecode, len(bytecode), *(None, 0) * 2, *[None] * 3)
    return _output(_library().MOJOSHADER_parse(*arguments)).decode()


def glsl(shader):
    """Each constant becomes a uniform of its own, since a rewrite would shift their array."""
    text = translate(assemble(shader) if isinstance(shader, str) else shader)
    text = re.sub(r"uniform \w+ [vp]s_uniforms_\w+\[\d+\];", "", text)
    text = re.sub(r"#define (\w+) [vp]s_uniforms_(\w+)\[\d+\]", r"uniform \2 \1;", text)
    text = re.sub(r"\b([vp]s_l\d+)\.\w+", r"\1", text)  # it gives some labels a swizzle
    # It normalizes all four components, where the reference measures only x, y and z.
    text = re.sub(r"(?m)^(\t+\w+ = )normalize\((.*)\);", r"\1(\2) / length((\2).xyz);", text)
    return codemotion.parse(re.sub(r"\bvs_v0\b", "position", text))


def compare(driver, vertex, fragment, result):
    """Draws MojoShader's GLSL for a pair, text or bytecode, and for the result's rewrite of it."""
    given = result.conditions
    uploads = {
        _uniform(slot): partial(_renamed, formula) for slot, formula in given.uploads.items()
    }
    original, rewritten = (
        tuple(map(glsl, pair)) for pair in ((vertex, fragment), (result.vertex, result.fragment))
    )
    return gl.compare_builds(driver, original, rewritten, replace(given, uploads=uploads))


def _uniform(parameter):
    return Parameter(None, ("vs_" if parameter.stage is Stage.VERTEX else "ps_") + parameter.name)


def _renamed(formula, read):
    return formula(lambda parameter: read(_uniform(parameter)))
