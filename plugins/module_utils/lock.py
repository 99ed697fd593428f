"""One change at a time: a lock that names its owner and survives a reboot."""

from __future__ import absolute_import, division, print_function

import contextlib
import fcntl
import os
import time

from . import files
from .problems import ProblemError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterator  # noqa: F401

PATH = files.STATE_DIR + "/lock"


def holder():
    # type: () -> dict[str, str] | None
    if not os.path.exists(PATH):
        return None
    content = files.read_json(PATH)
    content = content if isinstance(content, dict) else {}
    return {name: content.get(name, "unknown") for name in ("id", "owner", "since")}


def refusal(held):
    # type: (dict[str, str]) -> ProblemError
    return ProblemError(
        "host-locked",
        "%(owner)s has been changing this host since %(since)s (run %(id)s)." % held,
        "Wait for that run to end. If it is dead, take the lock over with --take-lock (gpu_take_lock: true).",
    )


def acquire(run, take_over):
    # type: (dict[str, str], bool) -> None
    with exclusively("lock"):
        held = holder()
        if held and held["id"] == run["id"]:
            return
        if held and not take_over:
            raise refusal(held)
        since = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
        files.write_json(PATH, {"id": run["id"], "owner": run["owner"], "since": since})


def release(run):
    # type: (dict[str, str]) -> None
    with exclusively("lock"):
        held = holder()
        if held and held["id"] == run["id"]:
            files.remove(PATH)
            files.fsync(files.STATE_DIR)


@contextlib.contextmanager
def exclusively(name):
    # type: (str) -> Iterator[None]
    """Wait until no other process on this host is inside a block of this name."""
    files.make_dirs("/run/bench-site")
    descriptor = os.open("/run/bench-site/%s.mutex" % name, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETFD, fcntl.FD_CLOEXEC)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
