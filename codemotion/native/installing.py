"""Fetches the toolchain from Debian 13 with apt, which checks Debian's signatures.

apt keeps all its state in a temporary folder and only downloads, and the packages are unpacked and
never installed. So this needs no root, and the system's packages stay as they are.
"""

import json
import os
import platform
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from codemotion.native.toolchain import (
    EMULATOR,
    FORMAT_VERSION,
    MANIFEST,
    Toolchain,
    UnavailableError,
    default_folder,
    needs_emulator,
)

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
MIRROR = "http://deb.debian.org/debian"
_PACKAGES = ("mesa-drm-shim", "libegl-mesa0", "libegl1", "python3-minimal", "libpython3-stdlib")
_HOOKS = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success", "Post-Invoke-Stats")

Progress = Callable[[str, float], None]  # the step, and the share of it that is done


def install(progress: Progress) -> Toolchain:
    """Replaces the folder only once the new one is whole."""
    folder = default_folder()
    _require_tools()
    present = {each.name for each in folder.iterdir()} if folder.exists() else set()
    if present and not (MANIFEST in present and present <= {MANIFEST, "etc", "usr", "var"}):
        raise UnavailableError(f"{folder} holds other files, so the compilers cannot go there")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="compilers-", dir=folder.parent) as name:
        work, root = Path(name), Path(name, "root")
        apt = _private_apt(work)
        _run_apt([*apt, "--error-on=any", "update"], work, "reading the index", progress)
        download = ["install", "--download-only", "--yes", "--no-install-recommends", *_PACKAGES]
        _run_apt([*apt, *download], work, "downloading Mesa", progress)
        packages = sorted(work.glob("archives/*.deb"))
        for done, package in enumerate(packages):
            progress("unpacking", done / len(packages))
            _output("dpkg-deb", "--extract", package, root)
        if needs_emulator():
            qemu = f"qemu-user:{_host_architecture()}"
            _run_apt([*apt, "download", qemu], work, "downloading QEMU", progress)
            progress("unpacking QEMU", 0)
            _unpack_emulator(next(work.glob("qemu-user_*.deb")), root)
        mesa = next(work.glob("archives/mesa-libgallium_*.deb"))
        version = _output("dpkg-deb", "--field", mesa, "Version")
        (root / MANIFEST).write_text(json.dumps({"version": FORMAT_VERSION, "mesa": version}))
        if folder.exists():
            folder.rename(work / "replaced")
        root.rename(folder)
    return Toolchain(folder, version)


def _require_tools() -> None:
    if platform.system() != "Linux":
        raise UnavailableError(f"the chips' compilers run on Linux, not on {platform.system()}")
    missing = [tool for tool in ("apt-get", "dpkg", "dpkg-deb") if not shutil.which(tool)]
    missing += [f"{KEYRING} (the package debian-archive-keyring)"] * (not KEYRING.exists())
    if missing:
        raise UnavailableError(f"fetching the chips' compilers needs {', '.join(missing)}")


def _host_architecture() -> str:
    return _output("dpkg", "--print-architecture") if needs_emulator() else "arm64"


def _private_apt(work: Path) -> list[str]:
    """The system's settings for proxies still hold, but not its sources, pins or hooks."""
    for partial in ("lists/partial", "archives/partial"):
        (work / partial).mkdir(parents=True)
    (work / "status").touch()
    (work / "sources.list").write_text(f"deb [signed-by={KEYRING}] {MIRROR} trixie main\n")
    cleared = ["APT::Architectures", *(f"APT::Update::{hook}" for hook in _HOOKS)]
    (work / "apt.conf").write_text("".join(f"#clear {name};\n" for name in cleared))
    options = [
        ("Dir::Etc::SourceList", work / "sources.list"),
        *((f"Dir::Etc::{n}", "-") for n in ("SourceParts", "Preferences", "PreferencesParts")),
        ("Dir::State", work),
        ("Dir::State::Lists", work / "lists"),
        ("Dir::State::Status", work / "status"),
        ("Dir::Cache", work),
        ("Dir::Cache::Archives", work / "archives"),
        ("Debug::NoLocking", "true"),
        ("APT::Architecture", "arm64"),
        *(("APT::Architectures::", each) for each in sorted({"arm64", _host_architecture()})),
        ("APT::Default-Release", ""),
        ("APT::Get::AllowUnauthenticated", "false"),
        ("Acquire::AllowInsecureRepositories", "false"),
        ("Acquire::Languages", "none"),
        ("APT::Status-Fd", 1),
    ]
    return ["apt-get", "-c", str(work / "apt.conf"), *(f"-o{k}={v}" for k, v in options)]


def _run_apt(command: Sequence[str], work: Path, step: str, progress: Progress) -> None:
    progress(step, 0)
    with (
        TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(
            command,
            cwd=work,
            env=os.environ | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            errors="replace",
        ) as apt,
    ):
        for line in apt.stdout or ():
            if line.startswith("dlstatus:"):
                progress(step, float(line.split(":")[2]) / 100)
        if apt.wait():
            errors.seek(0)
            words = " ".join(line.strip() for line in errors if line.startswith("E:"))
            raise UnavailableError(f"apt failed in {step}: {words}")


def _unpack_emulator(package: Path, root: Path) -> None:
    """It is linked statically. The package's other emulators would take 450 MB."""
    command = ["dpkg-deb", "--fsys-tarfile", str(package)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as unpacking,
        tarfile.open(fileobj=unpacking.stdout, mode="r|") as archive,
    ):
        wanted = (archive.extractfile(each) for each in archive if each.name == f"./{EMULATOR}")
        if not (content := next(wanted, None)):
            raise UnavailableError(f"{package.name} holds no {EMULATOR}")
        (root / EMULATOR).write_bytes(content.read())
        (root / EMULATOR).chmod(0o755)


def _output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, errors="replace")
    if done.returncode:
        raise UnavailableError(f"{command[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout.strip()
