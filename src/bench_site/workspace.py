"""The private folder that holds one run's temporary files."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

from .collection import collection_root

_PREFIX = "bench-site-run-"
_HELD = ".held"


class Workspace:
    """New for every run and closed to others, since variables and passwords pass through it."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
        self.path = Path(self._folder.name)
        self.collections = self.path / "collections"
        """A search path on which this installation's collection is found, whatever else is installed."""
        link = self.collections / "ansible_collections" / "bench_site" / "gpu"
        link.parent.mkdir(parents=True)
        link.symlink_to(collection_root())
        self._lock = _hold(self.path)
        (self.path / _HELD).touch()
        _remove_abandoned(self.path.parent)

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *exception: object) -> None:
        self._folder.cleanup()
        os.close(self._lock)

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.path))

    def file(self, content: bytes, suffix: str = "") -> str:
        descriptor, path = tempfile.mkstemp(suffix, dir=self.path)
        with open(descriptor, "wb") as file:
            file.write(content)
        return path


def _hold(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    with contextlib.suppress(OSError):  # Not every file system has locks; nothing is cleared away there.
        fcntl.flock(descriptor, fcntl.LOCK_SH)
    return descriptor


def _remove_abandoned(parent: Path) -> None:
    """Clear away what a killed run of this user left: a folder that was held, and is no longer."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if folder.lstat().st_uid == os.geteuid() and (folder / _HELD).exists():
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
                finally:
                    os.close(descriptor)
