"""Reads GLSL into typed trees, one for each configuration in which a shader compiles.

`configuration_search` chooses the configurations, and `compile_unit` runs `preprocessing` and
`parsing` on each. They are imported on first use, so other languages do not pay for them.
"""

from codemotion.languages.glsl.linking.compatible_configurations import builds
from codemotion.languages.glsl.program import GlslShader, Preprocessing
from codemotion.languages.glsl.reading.language_detection import looks_like_glsl, stages_in
from codemotion.languages.glsl.tree import Configuration
from codemotion.source import Source, Stage

__all__ = ["builds", "driver_text", "looks_like_glsl", "read", "stages_in"]

_NO_FLAGS = Preprocessing()


def read(source: Source, stage: Stage, preprocessing: Preprocessing = _NO_FLAGS) -> GlslShader:
    """Raises `ShaderError` if the shader compiles in no configuration."""
    from codemotion.languages.glsl.reading.configuration_search import GlslReader

    return GlslReader(source, stage, preprocessing).program()


def driver_text(program: GlslShader, configuration: Configuration) -> str:
    """What a host would hand to a compiler to get this configuration. Lines keep their numbers."""
    from codemotion.languages.glsl.reading.text_for_driver import standalone_text

    return standalone_text(program, configuration)
