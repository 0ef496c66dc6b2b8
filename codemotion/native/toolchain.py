"""The folder that holds Debian's Mesa for 64-bit Arm, and the command that runs it.

Only Debian's Arm build has the drivers for phones and boards. On another processor, QEMU runs it.
"""

import json
import os
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs

from codemotion.ir.promises import OptionError
from codemotion.native.chips import Chip

FORMAT_VERSION = 1
MANIFEST = "codemotion-compilers.json"
EMULATOR = "usr/bin/qemu-aarch64"
INSTALL_COMMAND = "codemotion devices --install-compilers"
_LIBRARIES = "usr/lib/aarch64-linux-gnu"
_PYTHON = "usr/bin/python3"
_WORKER = Path(__file__).with_name("worker.py")


class UnavailableError(OptionError):
    """The compilers are not here, or cannot be fetched or started."""


def default_folder() -> Path:
    cached = platformdirs.user_cache_path("codemotion") / "compilers"
    return Path(os.environ.get("CODEMOTION_COMPILERS") or cached).absolute()


def needs_emulator() -> bool:
    return platform.machine() != "aarch64"


@dataclass(frozen=True)
class Toolchain:
    folder: Path
    mesa: str  # the version of Debian's package

    @classmethod
    def find(cls) -> Self:
        folder = default_folder()
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["version"] == FORMAT_VERSION and (folder / _PYTHON).exists():
                return cls(folder, manifest["mesa"])
        except (OSError, ValueError, LookupError, TypeError):
            pass
        raise UnavailableError(f"the chips' compilers are not in {folder}: run '{INSTALL_COMMAND}'")

    def command(self, chip: Chip) -> list[str]:
        """The folder's own loader is named, so that nothing of the system's is loaded."""
        libraries = self.folder / _LIBRARIES
        return [
            *[str(self.folder / EMULATOR)] * needs_emulator(),
            str(libraries / "ld-linux-aarch64.so.1"),
            *("--library-path", str(libraries)),
            *("--preload", f"lib{chip.shim}_noop_drm_shim.so"),
            *(str(self.folder / _PYTHON), "-S", "-P", str(_WORKER)),
        ]

    def environment(self, chip: Chip) -> dict[str, str]:
        """None of the user's own variables, since many of them steer Mesa."""
        return {
            "PYTHONHOME": str(self.folder / "usr"),
            "__EGL_VENDOR_LIBRARY_DIRS": str(self.folder / "usr/share/glvnd/egl_vendor.d"),
            "DRIRC_CONFIGDIR": str(self.folder / "usr/share/drirc.d"),
            "MESA_SHADER_CACHE_DISABLE": "1",
            **chip.environment,
        }
