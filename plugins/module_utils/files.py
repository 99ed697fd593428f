"""Read and write the host's files, the same way on Python 2.7 and 3."""

from __future__ import absolute_import, division, print_function

import errno
import hashlib
import json
import os
import shutil
import tempfile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

STATE_DIR = "/var/lib/bench-site"


def read_bytes(path):
    # type: (str) -> bytes | None
    """The file's content, or None where it is missing or unreadable."""
    try:
        with open(path, "rb") as stream:
            return stream.read()
    except EnvironmentError:
        return None


def read_text(path):
    # type: (str) -> str | None
    data = read_bytes(path)
    return None if data is None else data.decode("utf-8", "replace").strip()


def read_json(path):
    # type: (str) -> Any
    try:
        return json.loads(read_text(path) or "null")
    except ValueError:
        return None


def list_dir(path):
    # type: (str) -> list[str]
    try:
        return sorted(os.listdir(path))
    except OSError:
        return []


def sha256(path):
    # type: (str) -> str | None
    digest = hashlib.sha256()
    try:
        with open(path, "rb") as stream:
            for block in iter(lambda: stream.read(1 << 20), b""):
                digest.update(block)
    except EnvironmentError:
        return None
    return digest.hexdigest()


def free_mib(path):
    # type: (str) -> int
    """Free space on the file system that holds `path`, or would hold it."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    stat = os.statvfs(path)
    return stat.f_bavail * stat.f_frsize >> 20


def make_dirs(path, mode=0o755):
    # type: (str, int) -> None
    """Create `path` with exactly `mode`, and its missing parents with 0755, whatever the umask."""
    if os.path.isdir(path):
        return
    make_dirs(os.path.dirname(os.path.abspath(path)))
    try:
        os.mkdir(path, mode)
        os.chmod(path, mode)
    except OSError as problem:
        if problem.errno != errno.EEXIST:
            raise


def fsync(path):
    # type: (str) -> None
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def rename(source, target):
    # type: (str, str) -> None
    """Rename so that a power cut leaves the old file or the whole new one."""
    fsync(source)
    os.rename(source, target)
    fsync(os.path.dirname(target))


def write_bytes(path, data, mode=0o644):
    # type: (str, bytes, int) -> None
    make_dirs(os.path.dirname(path))
    descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".bench-site-")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(data)
        os.chmod(temporary, mode)
        rename(temporary, path)
    finally:
        remove(temporary)


def write_text(path, text, mode=0o644):
    # type: (str, str, int) -> None
    write_bytes(path, text if isinstance(text, bytes) else text.encode("utf-8"), mode)


def write_json(path, value, mode=0o644):
    # type: (str, Any, int) -> None
    write_text(path, json.dumps(value, indent=1, sort_keys=True) + "\n", mode)


def remove(path):
    # type: (str) -> None
    """Remove a file, link or folder, if it is there."""
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
