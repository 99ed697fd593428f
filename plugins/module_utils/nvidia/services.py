"""The services that hold the driver open."""

from __future__ import absolute_import, division, print_function

from .. import systemd
from ..problems import ProblemError
from . import layout, log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

# In the order in which they start.
KNOWN = [
    layout.PERSISTENCE_UNIT,
    layout.FABRIC_UNIT,
    "nvidia-powerd.service",
    "nvidia-imex.service",
    "nvidia-dcgm.service",
    "dcgm.service",
    "nvidia-dcgm-exporter.service",
    "dcgm-exporter.service",
]


def required(target):
    # type: (dict[str, Any]) -> list[str]
    wanted = {layout.PERSISTENCE_UNIT: target["persistence"], layout.FABRIC_UNIT: target["fabric_manager"]}
    return [unit for unit in KNOWN if wanted.get(unit)]


def active():
    # type: () -> list[str]
    return [unit for unit in KNOWN if systemd.state(unit) in ("active", "activating")]


def stop(units):
    # type: (list[str]) -> None
    for unit in reversed(units):
        log.write("stopping " + unit)
        systemd.stop(unit)


def resume(units):
    # type: (list[str]) -> list[str]
    """Start each one, whatever happens to the others; return those that failed."""
    return [unit for unit in units if systemd.start(unit).rc != 0]


def ensure(target):
    # type: (dict[str, Any]) -> None
    """Enable and start what the driver needs."""
    for unit in required(target):
        finished = systemd.enable(unit)
        if finished.rc == 0:
            finished = systemd.start(unit)
        if finished.rc != 0:
            raise ProblemError(
                "service-failed",
                "%s did not start: %s" % (unit, systemd.last_lines(unit) or log.first_error(finished)),
                "See `journalctl -u %s` on the host." % unit,
            )
