"""Folders that are built once, named by a hash of their recipe, and shared by every lab on the machine."""

import fcntl
import hashlib
import os
import shutil
from pathlib import Path

CACHE = Path(os.environ.get("BENCH_SITE_LAB_CACHE", "/var/cache/bench-site-lab"))


def cached(name, recipe, build):
    """The folder that `build(folder)` filled. `recipe` is all that the content depends on, as plain values."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]}"
    if folder.exists():
        return folder
    (CACHE / "locks").mkdir(parents=True, exist_ok=True)
    with open(CACHE / "locks" / folder.name, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_name(folder.name + ".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(folder)
    return folder


def sources(folder):
    """A folder's files, as part of a recipe."""
    return [(path.name, path.read_bytes()) for path in sorted(folder.iterdir()) if path.is_file()]
