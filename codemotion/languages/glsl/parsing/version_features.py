"""What one version of GLSL has. A feature is dated by its first desktop and first ES version."""

from dataclasses import dataclass

from codemotion.source import Stage

NEVER = 10_000

# Extensions that bring much of a later version. Rather than list what, we allow it all.
_BROAD_EXTENSIONS = ("gpu_shader", "shading_language_420pack", "uniform_buffer_object")


@dataclass(frozen=True)
class GlslDialect:
    stage: Stage
    version: int
    es: bool
    extensions: frozenset[str] = frozenset()

    def has(self, desktop: int, es: int = NEVER) -> bool:
        if self.version >= (es if self.es else desktop):
            return True
        return not self.es and desktop < NEVER and self.enables(*_BROAD_EXTENSIONS)

    def enables(self, *fragments: str) -> bool:
        """Whether an extension is on whose name holds one of the fragments."""
        return any(part in name or name == "all" for name in self.extensions for part in fragments)

    def __str__(self) -> str:
        return f"GLSL {'ES ' * self.es}{self.version // 100}.{self.version % 100:02}"
