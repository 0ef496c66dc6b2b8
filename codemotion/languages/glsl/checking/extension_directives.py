"""What `#extension` turns on, and the forms of it that no driver takes."""

from collections.abc import Iterator

from codemotion.languages.glsl.checking.rules import Breach, GlslRule
from codemotion.languages.glsl.preprocessing.if_groups import branches_around
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.reading.language_detection import declared_version

_BEHAVIOURS = ("require", "enable", "warn", "disable")
_MALFORMED = GlslRule("expected a name, ':', and 'require', 'enable', 'warn' or 'disable'")
_ALL_AT_ONCE = GlslRule("'all' takes only 'warn' or 'disable'")


def named_extensions(program: GlslShader, es: bool) -> frozenset[str]:
    """Those of every branch, since the usual condition is whether the driver has the extension."""
    names = (
        each.arguments[0].text
        for file in program.reader.macro_table.includes.files
        for each in file.directives
        if each.name == "extension" and each.arguments and each.arguments[-1].text != "disable"
    )
    found = frozenset(name for name in names if not (es and name.startswith("GL_ARB_")))
    # The compatibility profile acts as an extension. A host that picks the version may pick it.
    stated = declared_version(program.source)
    return found if stated and stated[1] != "compatibility" else found | {"compatibility"}


def directive_breaches(program: GlslShader) -> Iterator[Breach]:
    """Only outside conditionals, since a unit does not record which directives were met."""
    main = program.reader.macro_table.main
    for each in main.directives:
        if each.name == "extension" and not branches_around(main, each.span.start):
            match [word.text for word in each.arguments]:
                case ["all", ":", "require" | "enable"]:
                    yield Breach(_ALL_AT_ONCE, each.span)
                case [_, ":", behaviour] if behaviour in _BEHAVIOURS:
                    pass
                case _:
                    yield Breach(_MALFORMED, each.span)
