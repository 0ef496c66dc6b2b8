"""Reads GLSL into typed trees, one for each configuration in which a shader compiles.

`configuration_search` chooses the configurations, and `compile_unit` runs `preprocessing` and
`parsing` on each. They are imported on first use, so other languages do not pay for them.
"""

from typing import Any

from codemotion.languages.glsl.linking.compatible_configurations import builds
from codemotion.languages.glsl.program import GlslShader, Preprocessing
from codemotion.languages.glsl.reading.language_detection import looks_like_glsl, stages_in
from codemotion.source import Source, Stage

__all__ = ["UnparsedShader", "builds", "looks_like_glsl", "read", "stages_in"]

_NO_FLAGS = Preprocessing()


def read(source: Source, stage: Stage, preprocessing: Preprocessing = _NO_FLAGS) -> GlslShader:
    """Raises `ShaderError` if the shader compiles in no configuration."""
    from codemotion.languages.glsl.reading.configuration_search import GlslReader

    return GlslReader(source, stage, preprocessing).program()


class UnparsedShader(GlslShader):
    """It is read when more than its text is first needed, which may then raise `ShaderError`."""

    def __init__(self, source: Source, stage: Stage, preprocessing: Preprocessing) -> None:
        vars(self).update(source=source, stage=stage, preprocessing=preprocessing)

    def __getattr__(self, name: str) -> Any:
        if "units" not in vars(self):
            vars(self).update(vars(read(self.source, self.stage, self.preprocessing)))
        return object.__getattribute__(self, name)
