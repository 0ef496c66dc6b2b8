"""The shader versions, and the registers of each.

The counts are those of the "Registers" page of each version in Microsoft's assembly reference.
Where a device may offer more than the minimum, the count here is the most that can be named, and
the minimum is a target's limit.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from codemotion.source import Stage

SOFTWARE = 0xFF  # the minor version of the profiles that run on the CPU

# How bytecode numbers each kind of register, and the register's number where it is the only one.
BANKS: Mapping[str, tuple[int, int | None]] = {
    "r": (0, None),
    "v": (1, None),
    "c": (2, None),
    "a": (3, None),
    "t": (3, None),
    "oPos": (4, 0),
    "oFog": (4, 1),
    "oPts": (4, 2),
    "oD": (5, None),
    "oT": (6, None),
    "o": (6, None),
    "i": (7, None),
    "oC": (8, None),
    "oDepth": (9, 0),
    "s": (10, None),
    "b": (14, None),
    "aL": (15, 0),
    "vPos": (17, 0),
    "vFace": (17, 1),
    "l": (18, None),
    "p": (19, None),
}
# D3DDECLUSAGE and D3DSAMPLER_TEXTURE_TYPE.
USAGES = (
    *("position", "blendweight", "blendindices", "normal", "psize", "texcoord", "tangent"),
    *("binormal", "tessfactor", "positiont", "color", "fog", "depth", "sample"),
)
SAMPLER_TYPES = {"2d": 2, "cube": 3, "volume": 4}


@dataclass(frozen=True, eq=False)
class ShaderVersion:
    stage: Stage
    major: int
    minor: int
    registers: Mapping[str, int]  # how many of each bank

    @property
    def name(self) -> str:
        extended = "x" if (self.major, self.minor) == (2, 1) else self.minor
        minor = "sw" if self.minor == SOFTWARE else extended
        return f"{'vs' if self.stage is Stage.VERTEX else 'ps'}_{self.major}_{minor}"

    @property
    def level(self) -> int:
        """11 for version 1_1, 21 for 2_x."""
        return 10 * self.major + (self.minor if self.minor != SOFTWARE else self.major == 2)

    @property
    def target(self) -> str:
        """The one that has its limits. A software profile gets those of the hardware's nearest."""
        version = {10: "1_1", 11: "1_1", 20: "2_0", 21: "2_x", 30: "3_0"}
        return "ps_1_x" if self.is_fixed_point else self.name[:3] + version[self.level]

    @property
    def token(self) -> int:
        return (0xFFFE0000 if self.stage is Stage.VERTEX else 0xFFFF0000) | (
            self.major << 8 | self.minor
        )

    @property
    def is_fixed_point(self) -> bool:
        return self.stage is Stage.FRAGMENT and self.major == 1

    @property
    def is_pixel_2(self) -> bool:
        """ps_2_0 and ps_2_x restrict lookups and outputs in ways that no other profile does."""
        return self.stage is Stage.FRAGMENT and self.major == 2


_FIXED_OUTPUTS = {"oPos": 1, "oFog": 1, "oPts": 1, "oD": 2, "oT": 8}
_STATIC_FLOW = {"b": 16, "i": 16, "l": 2048}
_VS_1 = {"r": 12, "v": 16, "c": 2048, "a": 1} | _FIXED_OUTPUTS
_VS_2_0 = _VS_1 | _STATIC_FLOW | {"aL": 1}
_VS_2_X = _VS_2_0 | {"r": 32, "p": 1}
_VS_3 = {bank: n for bank, n in _VS_2_X.items() if bank not in _FIXED_OUTPUTS} | {"o": 12, "s": 4}
_PS_1 = {"r": 2, "v": 2, "c": 8, "t": 4}
_PS_2_0 = {"r": 32, "v": 2, "c": 32, "t": 8, "s": 16, "oC": 4, "oDepth": 1}
_PS_2_X = _PS_2_0 | _STATIC_FLOW | {"p": 1}
_PS_3 = {bank: n for bank, n in _PS_2_X.items() if bank != "t"}
_PS_3 |= {"v": 10, "c": 224, "aL": 1, "vPos": 1, "vFace": 1}


def _unlimited(registers: Mapping[str, int]) -> dict[str, int]:
    return {bank: 2048 if count > 1 else 1 for bank, count in registers.items()}


PROFILES = {
    profile.name: profile
    for profile in (
        ShaderVersion(Stage.VERTEX, 1, 0, _VS_1),
        ShaderVersion(Stage.VERTEX, 1, 1, _VS_1),
        ShaderVersion(Stage.VERTEX, 2, 0, _VS_2_0),
        ShaderVersion(Stage.VERTEX, 2, 1, _VS_2_X),
        ShaderVersion(Stage.VERTEX, 2, SOFTWARE, _unlimited(_VS_2_X)),
        ShaderVersion(Stage.VERTEX, 3, 0, _VS_3),
        ShaderVersion(Stage.VERTEX, 3, SOFTWARE, _unlimited(_VS_3)),
        *(ShaderVersion(Stage.FRAGMENT, 1, minor, _PS_1) for minor in range(4)),
        ShaderVersion(Stage.FRAGMENT, 1, 4, _PS_1 | {"r": 6, "t": 6}),
        ShaderVersion(Stage.FRAGMENT, 2, 0, _PS_2_0),
        ShaderVersion(Stage.FRAGMENT, 2, 1, _PS_2_X),
        ShaderVersion(Stage.FRAGMENT, 2, SOFTWARE, _unlimited(_PS_2_X)),
        ShaderVersion(Stage.FRAGMENT, 3, 0, _PS_3),
        ShaderVersion(Stage.FRAGMENT, 3, SOFTWARE, _unlimited(_PS_3)),
    )
}


def register_name(bank: str, number: int) -> str:
    return f"{bank}{number}" if BANKS[bank][1] is None else bank
