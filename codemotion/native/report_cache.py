"""The compilers' reports on disk, by text, chip and compiler version. Any may be deleted."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import platformdirs

FORMAT_VERSION = 1


class ReportCache:
    def __init__(self, chip: str, compiler_version: str) -> None:
        self._identity = chip, compiler_version

    def get(self, request: object) -> Any:
        """None if there is no whole entry."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            entry = json.loads(self._path(request).read_bytes())
            if entry["version"] == FORMAT_VERSION:
                return {key: entry[key] for key in ("messages", "error", "printed")}
        return None

    def put(self, request: object, report: dict[str, Any]) -> None:
        path = self._path(request)
        with suppress(OSError):  # a cache that cannot be written only costs time
            path.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
                json.dump({"version": FORMAT_VERSION, **report}, file)
            os.replace(file.name, path)

    def _path(self, request: object) -> Path:
        folder = os.environ.get("CODEMOTION_CACHE") or platformdirs.user_cache_dir("codemotion")
        digest = hashlib.sha256(json.dumps([self._identity, request]).encode()).hexdigest()
        return Path(folder, "native", f"{digest}.json")
