"""The calls of OpenGL and of common libraries that cannot link a shader that they are given."""

import re

from codemotion.embedded.syntax import HostCall

_QUERIES = re.compile(
    r"(?i)(?:gl)?(?:get(?:shader|program|object)(?:parameter|infolog|source|iv?$)|getinfolog"
    r"|is(?:shader|program)|objectlabel).*|(?:str)?len|length|size|includes|contains|indexof|find"
)
_LOGS = re.compile(
    r"(?i)(?:console|log|logger|logging)\.\w+|(?:\w+\.)?"
    r"(?:(?:sdl_|ns|a)?log[deivw]?|warn|error|alert|assert|f?print(?:f|ln)?|puts)"
)
_SETS_UP = r"(?:(?:compile|delete|detach)shader|shadersource)(?:arb)?$"
_PREPARES = re.compile(rf"(?i){_SETS_UP}|replac")
_HAS_NO_RESULT = re.compile(rf"(?i)\bgl\.?{_SETS_UP}")  # a user's `compileShader` has one


def only_inspects(call: HostCall) -> bool:
    return bool(_QUERIES.fullmatch(call.method) or _LOGS.fullmatch(call.name))


def gives_no_shader(call: HostCall) -> bool:
    return only_inspects(call) or bool(_HAS_NO_RESULT.search(call.name))


def prepares_in_place(call: HostCall) -> bool:
    return bool(_PREPARES.search(call.method))
