"""The switch's progress on the host, written before each step so that it survives a power cut."""

from __future__ import absolute_import, division, print_function

from .. import files, systemd
from . import layout, log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

ARMED = "armed"
SWITCHING = "switching"
RESTORING = "restoring"
DONE = "done"
ROLLED_BACK = "rolled-back"
FAILED = "failed"
UNFINISHED = (ARMED, SWITCHING, RESTORING)


def read():
    # type: () -> dict[str, Any] | None
    return files.read_json(layout.JOURNAL)


def write(entry, **changes):
    # type: (dict[str, Any], Any) -> None
    entry.update(changes, format=layout.FORMAT)
    log.write("switch: %s, %s" % (entry["state"], entry["step"]))
    files.write_json(layout.JOURNAL, entry)


def summary():
    # type: () -> dict[str, Any] | None
    entry = read()
    if entry and entry["state"] in UNFINISHED:
        entry["running"] = systemd.state(layout.SWITCH_UNIT) == "activating"
        entry["enabled"] = systemd.is_enabled(layout.SWITCH_UNIT)
    return entry
