"""Options as a user states them, on the command line or in a codemotion.toml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from codemotion.hosts import CodeConventions, load_host
from codemotion.languages import Preprocessing
from codemotion.optimize.options import Options, make_options, make_preprocessing
from codemotion.passes.graph import RETROARCH
from codemotion.passes.restructuring import Restructuring


@dataclass(frozen=True)
class Settings:
    target: str | None = None
    assume: tuple[str, ...] = ()
    constants: Mapping[str, float | Sequence[float]] = field(default_factory=dict)
    texture_size: Sequence[int] | None = None
    texel_size: str | None = None
    texel_step: str | None = None
    config: Path | None = None  # to use in place of the nearest codemotion.toml
    defines: Mapping[str, object] = field(default_factory=dict)
    include_dirs: tuple[Path, ...] = ()
    native: bool | None = None  # None if it is not stated
    host: str | None = None
    restructuring: Restructuring = field(default_factory=Restructuring)  # of presets
    embedded: bool | None = None  # None leaves it to the host

    def over(self, base: "Settings") -> "Settings":
        """Lists and tables add to those of `base`. Anything else that is set replaces."""
        scale = self if self.texture_size or self.texel_size or self.texel_step else base
        return Settings(
            self.target or base.target,
            (*base.assume, *self.assume),
            {**base.constants, **self.constants},
            scale.texture_size,
            scale.texel_size,
            scale.texel_step,
            defines={**base.defines, **self.defines},
            include_dirs=(*self.include_dirs, *base.include_dirs),
            native=base.native if self.native is None else self.native,
            host=self.host or base.host,
            restructuring=self.restructuring,
            embedded=base.embedded if self.embedded is None else self.embedded,
        )

    def for_presets(self) -> "Settings":
        return replace(self, host=self.host or RETROARCH)

    def preprocessing(self) -> Preprocessing:
        """Raises `OptionError` for a define that is not a name with one line of text."""
        return make_preprocessing(self.defines, self.include_dirs, self.host)

    def conventions(self) -> CodeConventions:
        return load_host(self.host).conventions if self.host else CodeConventions()

    @property
    def reads_code(self) -> bool:
        return self.conventions().is_embedded if self.embedded is None else self.embedded

    def options(self) -> Options:
        """Raises `OptionError` if they make no sense."""
        options = make_options(
            target=self.target,
            assume=self.assume,
            constants=self.constants,
            texture_size=self.texture_size,
            texel_size=self.texel_size,
            texel_step=self.texel_step,
            native=bool(self.native),
            host=self.host,
        )
        return replace(options, open_macros=frozenset(self.defines))
