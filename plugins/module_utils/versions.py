"""Order versions by their numbers: as text, 10 would sort before 8."""

from __future__ import absolute_import, division, print_function

import re


def key(version):
    # type: (str) -> tuple[int, ...]
    return tuple(int(number) for number in re.findall(r"[0-9]+", version))


def branch(version):
    # type: (str) -> str
    return version.split(".")[0]
