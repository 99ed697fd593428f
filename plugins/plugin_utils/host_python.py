"""Explain a module that could not start, from the Pythons that the host has."""

from __future__ import annotations

import re

from ..module_utils.problems import error
from ..module_utils.versions import key
from .plan import Problem

# The oldest Python 3 on a host that each ansible-core supports. 2.16 also serves Python 2.7.
_FLOORS = {(2, 17): (3, 7), (2, 18): (3, 8), (2, 20): (3, 9)}
_USUAL = "python3 /usr/libexec/platform-python python python2.7 python2"
_ASK = 'import sys; print("bench-site-python %d.%d" % sys.version_info[:2])'


def probe_command(quoted_interpreter: str | None) -> str:
    return f"for python in {quoted_interpreter or _USUAL}; do $python -c '{_ASK}' 2>/dev/null; done; true"


def explain(output: str, core_version: str, interpreter: str | None) -> Problem | None:
    """None where the host has a Python that this engine can use."""
    found = [key(version) for version in re.findall(r"bench-site-python (\d+\.\d+)", output)]
    if not found:
        if interpreter:
            message = f"ansible_python_interpreter is {interpreter}, which does not run on the host."
            return error("python-missing", message, "Correct that variable, or leave it out.")
        return error("python-missing", "The host has no Python.", "Install python3 there with its package manager.")
    shown = ".".join(map(str, max(found)))
    if not any(version == (2, 7) or version >= (3, 6) for version in found):
        return error("python-missing", f"The host's Python is {shown}.", "Install Python 2.7, or 3.6 or later.")
    floor = max((python for core, python in _FLOORS.items() if key(core_version) >= core), default=(2, 7))
    if max(found) >= floor:
        return None
    return error(
        "python-too-old",
        f"The host's Python {shown} is too old for ansible-core {core_version}.",
        "Use ansible-core 2.16 for this host, as the bench-site command does by itself.",
    )
