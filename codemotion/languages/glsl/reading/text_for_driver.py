"""Writes out one configuration as a text that a compiler takes with no flags."""

import re

from codemotion.languages.glsl.preprocessing.if_groups import CONDITIONALS
from codemotion.languages.glsl.preprocessing.lexer import LexedFile, split_file
from codemotion.languages.glsl.preprocessing.macro_table import MacroTable
from codemotion.languages.glsl.preprocessing.preprocessor import Inclusion, Preprocessor
from codemotion.languages.glsl.preprocessing.version_selection import Version
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.reading.language_detection import declared_version
from codemotion.languages.glsl.tree import SWITCH, Configuration
from codemotion.source import Edit, apply_edits

_INCLUDE_EXTENSIONS = ("GL_GOOGLE_include_directive", "GL_ARB_shading_language_include")
_UNDECODABLE = re.compile("[\ud800-\udfff]")


def driver_text(program: GlslShader, configuration: Configuration) -> str:
    """What a host would hand to a compiler to get this configuration. Lines keep their numbers."""
    number, es = configuration.version, configuration.es
    declared = declared_version(program.source)
    own_profile = declared[1] if declared and not es else ""
    version = Version(number, es, "es" if es and number >= 300 else own_profile)
    # Not the reader's table: a probe replaces the program's source and keeps its reader.
    main, chosen = split_file(program.source), dict(configuration.macros)
    macro_table = MacroTable(main, program.preprocessing, program.is_sectioned)
    preprocessor = Preprocessor(macro_table, program.stage, version, chosen)
    if any(directive.name == "include" for directive in main.directives):
        preprocessor.run()
    flipped = {
        switch.directive: text
        for name, switch in macro_table.switches.items()
        if switch.directive and (text := chosen.get(SWITCH + name))
    }

    # A host cannot set a macro that starts with GL_, so the conditions test a stand-in.
    stand_ins = {name: f"HOST_{name}" for name in chosen if name.startswith("GL_")}
    macros = {**macro_table.given, **chosen, **macro_table.fixed_by_host}
    macros |= {
        name: "1" for name, each in macro_table.stage_macros.items() if each is program.stage
    }
    lines = [f"#version {number} {version.profile}".rstrip()]
    for name, value in macros.items():
        if value is not None and (name in stand_ins or not name.startswith(("GL_", SWITCH))):
            lines.append(f"#define {stand_ins.get(name, name)} {' '.join(value.splitlines())}")

    def resolved(file: LexedFile, inclusions: list[Inclusion]) -> str:
        edits = []
        for directive, included, nested in inclusions:
            text = resolved(included, nested) if included else ""
            following = file.source.locate(directive.span.end).line
            edits.append(Edit(directive.span, f"{text}\n\n{_line(following, version)}\n"))
        for directive in file.directives:
            words = directive.arguments
            if directive.name == "version" or (
                directive.name == "extension" and words and words[0].text in _INCLUDE_EXTENSIONS
            ):
                edits.append(Edit(directive.span, ""))
            elif directive in flipped:
                edits.append(Edit(directive.span, flipped[directive]))
            elif directive.name in CONDITIONALS:
                edits += [Edit(w.span, stand_ins[w.text]) for w in words if w.text in stand_ins]
        return apply_edits(file.source.text, edits).removeprefix("\ufeff").rstrip("\0")

    lines += _line(1, version), resolved(main, preprocessor.inclusions)
    return _UNDECODABLE.sub("?", "\n".join(lines))


def _line(number: int, version: Version) -> str:
    """Numbers the next line. Before 3.30, desktop GLSL counts from the directive itself."""
    return f"#line {number - (not version.es and version.number < 330)}"
