"""The GPUs as nvidia-smi sees them. Only query fields are read: its banner changes between drivers."""

from __future__ import absolute_import, division, print_function

import re

from .. import commands
from ..probes import pci

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_FORMAT = "--format=csv,noheader,nounits"
_ROW = re.compile(r"([0-9A-Fa-f]{4,8}:[0-9A-Fa-f:.]{7}), ([^,]*), (.*), ([^,]*), ([^,]*)$")


def probe(timeout):
    # type: (float) -> dict[str, Any]
    answer = commands.run(
        ["nvidia-smi", "--query-gpu=pci.bus_id,uuid,name,driver_version,memory.total", _FORMAT], timeout
    )
    gpus = parse(answer.stdout)
    error = None
    if answer.rc == commands.TIMED_OUT:
        error = "no answer in %d s" % timeout
    elif answer.rc != 0:
        remarks = [line for line in answer.output.splitlines() if line.strip() and not _ROW.match(line)]
        error = " ".join(remarks[:2]) or "exit status %d" % answer.rc
    return {"rc": answer.rc, "error": error, "gpus": gpus}


def mig_bus_ids(timeout):
    # type: (float) -> list[str]
    """GPUs in MIG mode. This is a query of its own because old drivers reject the field."""
    answer = commands.run(["nvidia-smi", "--query-gpu=pci.bus_id,mig.mode.current", _FORMAT], timeout)
    return [pci.as_in_sysfs(bus_id) for bus_id in re.findall(r"(?m)^(\S+), Enabled$", answer.stdout)]


def parse(text):
    # type: (str) -> list[dict[str, Any]]
    gpus = []
    for row in filter(None, (_ROW.match(line.strip()) for line in text.splitlines())):
        bus_id, uuid, name, driver, memory = row.groups()
        gpus.append(
            {
                "bus_id": pci.as_in_sysfs(bus_id),
                "uuid": uuid,
                "name": name,
                "driver_version": driver,
                "memory_mib": int(memory) if memory.isdigit() else None,
            }
        )
    return gpus
