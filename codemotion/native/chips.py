"""How to make Mesa compile for each chip. A drm-shim stands in for the kernel's driver."""

from collections.abc import Mapping
from typing import NamedTuple


class Chip(NamedTuple):
    description: str
    shim: str
    environment: Mapping[str, str]  # picks the model, and makes linking compile and report
    renderer: str  # a part of GL_RENDERER, by which a real GPU is never taken for this one
    unit: str = "instructions"  # the count that stands for the fragment shader's cost


CHIPS = {
    "mali400": Chip("Arm Mali-400 and 450", "lima", {"LIMA_DEBUG": "precompile"}, "Mali4"),
    "vc4": Chip("Broadcom VideoCore IV", "vc4", {"VC4_DEBUG": "shaderdb"}, "VC4"),
    "v3d": Chip("Broadcom VideoCore VI", "v3d", {"V3D_DEBUG": "precompile"}, "V3D"),
    "mali-t860": Chip("Arm Mali-T860", "panfrost", {"PAN_GPU_ID": "860"}, "T860", "bundles"),
    "mali-g31": Chip("Arm Mali-G31", "panfrost", {"PAN_GPU_ID": "7093"}, "G31", "tuples"),
    "adreno320": Chip(
        "Qualcomm Adreno 320",
        "freedreno",
        {"FD_GPU_ID": "320", "FD_MESA_DEBUG": "shaderdb"},
        "FD320",
    ),
    "r300": Chip("ATI Radeon R300", "radeon", {"RADEON_GPU_ID": "R300"}, "R300"),
    "r500": Chip("ATI Radeon R500", "radeon", {"RADEON_GPU_ID": "RV515"}, "RV515"),
}
