"""Act as the login user, so that root never runs or follows what that user can write."""

from __future__ import absolute_import, division, print_function

import json
import os
import pwd

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


def become(uid):
    # type: (int) -> None
    """Give up root for good. Any other user stays who they are."""
    if os.geteuid() != 0 or uid == 0:
        return
    entry = pwd.getpwuid(uid)
    os.initgroups(entry.pw_name, entry.pw_gid)
    os.setgid(entry.pw_gid)
    os.setuid(uid)
    os.environ.update(HOME=entry.pw_dir, USER=entry.pw_name, LOGNAME=entry.pw_name)
    for name in ("TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        os.environ.pop(name, None)
    os.chdir("/")


def call_as(uid, function):
    # type: (int, Callable[[], Any]) -> Any
    """The value of `function()`, which must fit JSON, worked out as that user. None where it failed."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            become(uid)
            with os.fdopen(writing, "w") as answer:
                json.dump(function(), answer)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as answer:
        text = answer.read()
    os.waitpid(child, 0)
    try:
        return json.loads(text)
    except ValueError:
        return None
