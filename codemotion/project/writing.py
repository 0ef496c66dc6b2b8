"""Writes several files so that either all of them change or none does.

Everything that can run out or be refused happens first: the new contents, and a backup of the old,
go to temporary files beside each target. Only renames remain. They are done in the order given,
with signals held back, and undone in reverse if one fails.

A rename would separate a file from its other hard links, so such a file is overwritten instead. Its
backup stays on disk until that has worked.
"""

import errno
import os
import shutil
import signal
import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


@dataclass(frozen=True)
class Write:
    path: Path
    data: bytes
    like: Path | None = None  # gives its permissions to a file that is new
    in_place: bool = False  # then the file must still be as it was read:
    expected: bytes | None = None  # None for absent


def write_together(writes: Sequence[Write]) -> None:
    """Raises `OSError`, naming the file at fault, with every file as it was."""
    updates = [_FileUpdate(write) for write in writes]
    with _signals_held():
        try:
            for update in updates:
                with _errors_naming(update.write.path):
                    update.prepare()
            _commit([update for update in updates if update.old != update.write.data])
        finally:
            for update in updates:
                update.remove_temporaries()


def _commit(updates: Sequence["_FileUpdate"]) -> None:
    for count, update in enumerate(updates, 1):
        try:
            with _errors_naming(update.write.path):
                update.commit()
        except BaseException:
            _roll_back(updates[:count])
            raise


def _roll_back(updates: Sequence["_FileUpdate"]) -> None:
    """Stops at a file that it cannot restore, since its new text may need the earlier files'."""
    for count in range(len(updates), 0, -1):
        try:
            updates[count - 1].undo()
        except OSError as error:
            backups = ", ".join(filter(None, (update.keep_backup() for update in updates[:count])))
            message = (
                f"could not be restored ({error.strerror}); old contents are kept in {backups}"
            )
            raise OSError(error.errno, message, str(updates[count - 1].write.path)) from error


class _FileUpdate:
    def __init__(self, write: Write) -> None:
        self.write = write
        self.old: bytes | None = None
        self._target = Path(os.path.realpath(write.path))  # through symbolic links, which stay
        self._new: Path | None = None
        self._backup: Path | None = None
        self._has_hard_links = False
        self._is_touched = False

    def prepare(self) -> None:
        write, target = self.write, self._target
        status = target.stat() if target.exists() else None
        if status and not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EEXIST, "it exists, and is not a regular file")
        self.old = target.read_bytes() if status else None
        if write.in_place and self.old != write.expected:
            raise OSError(errno.EBUSY, "it changed while codemotion was running")
        if self.old == write.data:
            return
        if status and not (status.st_mode & _WRITABLE and os.access(target, os.W_OK)):
            raise OSError(errno.EACCES, "the file is read-only")
        target.parent.mkdir(parents=True, exist_ok=True)
        self._new = self._temporary("new")
        self._fill(self._new, write.data, status)
        if status and self.old is not None:
            self._has_hard_links = status.st_nlink > 1
            self._backup = self._temporary("old")
            self._fill(self._backup, self.old, status)
            os.utime(self._backup, ns=(status.st_atime_ns, status.st_mtime_ns))

    def commit(self) -> None:
        assert self._new
        if self._has_hard_links:
            self._new.unlink()  # writing it proved that there is room; this frees that room
            self._is_touched = True
            _overwrite(self._target, self.write.data)
        else:
            os.replace(self._new, self._target)
            self._is_touched = True

    def undo(self) -> None:
        if not self._is_touched:
            return
        if self.old is None or self._backup is None:
            self._target.unlink()
        elif self._has_hard_links:
            _overwrite(self._target, self.old)
        else:
            os.replace(self._backup, self._target)

    def keep_backup(self) -> str:
        backup, self._backup = self._backup, None
        return str(backup or "")

    def remove_temporaries(self) -> None:
        for path in filter(None, (self._new, self._backup)):
            with suppress(OSError):
                path.unlink()

    def _temporary(self, kind: str) -> Path:
        """Hidden, so that a walk does not take it for a shader."""
        return self._target.with_name(f".{self._target.name[:40]}.{os.urandom(4).hex()}.{kind}")

    def _fill(self, path: Path, data: bytes, status: os.stat_result | None) -> None:
        with path.open("xb") as stream:
            if status:
                with suppress(OSError, AttributeError):  # changing the owner needs privileges
                    os.chown(path, status.st_uid, status.st_gid)
                shutil.copystat(self._target, path)  # for the mode and extended attributes
            elif self.write.like and self.write.like.is_file():
                # Writable by its owner, or the next run could not replace it.
                path.chmod(self.write.like.stat().st_mode & 0o777 | stat.S_IWUSR)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())


def _overwrite(path: Path, data: bytes) -> None:
    """Truncates last, so that restoring the old contents needs no new disk space."""
    with path.open("r+b") as stream:
        stream.write(data)
        stream.truncate()
        os.fsync(stream.fileno())


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


@contextmanager
def _signals_held() -> Iterator[None]:
    """By handlers, not by a mask: a mask covers one thread, and libraries start others."""
    arrived: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in _SIGNALS if is_main and hasattr(signal, name)]
    previous = {n: signal.signal(n, lambda number, _: arrived.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        for number in arrived:
            signal.raise_signal(number)
