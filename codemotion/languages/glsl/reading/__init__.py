"""Reads GLSL into typed trees, one for each configuration in which a shader compiles.

`configuration_search` chooses the configurations, and `compile_unit` runs `preprocessing` and
`parsing` on each. They are imported on first use, so other languages do not pay for them.
"""

from codemotion.languages.glsl.linking.compatible_configurations import builds
from codemotion.languages.glsl.program import GlslShader, Preprocessing
from codemotion.languages.glsl.reading.language_detection import looks_like_glsl, stages_in
from codemotion.source import Source, Stage

__all__ = ["builds", "looks_like_glsl", "read", "stages_in"]

_NO_FLAGS = Preprocessing()


def read(source: Source, stage: Stage, preprocessing: Preprocessing = _NO_FLAGS) -> GlslShader:
    """Raises `ShaderError` if the shader compiles in no configuration."""
    from codemotion.languages.glsl.reading.configuration_search import GlslReader

    return GlslReader(source, stage, preprocessing).program()
