"""The installed kernels, and what a module build for each would need."""

from __future__ import absolute_import, division, print_function

import os
import re

from .. import commands, files, versions
from . import boot_loader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

MODULES = "/lib/modules"


def collect():
    # type: () -> dict[str, Any]
    running = os.uname()[2]
    bootable = [release for release in files.list_dir(MODULES) if _has_image(release)]
    following = boot_loader.next_kernel()
    if following not in bootable:
        following = max(bootable, key=versions.key) if bootable else running
    installed = {release: _describe(release) for release in set(bootable + [running])}
    return {"running": running, "next": following, "installed": installed}


def in_use(kernel):
    # type: (dict[str, Any]) -> list[str]
    """The running kernel, then the one that boots next if that is another."""
    return [kernel["running"]] + ([kernel["next"]] if kernel["next"] != kernel["running"] else [])


def has_headers(release):
    # type: (str) -> bool
    return os.path.isfile(os.path.join(MODULES, release, "build", "Makefile"))


def initramfs_path(release):
    # type: (str) -> str | None
    for path in ("/boot/initrd.img-%s" % release, "/boot/initramfs-%s.img" % release):
        if os.path.isfile(path):
            return path
    return None


def is_loaded(module):
    # type: (str) -> bool
    return os.path.isdir("/sys/module/" + module.replace("-", "_"))


def _has_image(release):
    # type: (str) -> bool
    return os.path.exists("/boot/vmlinuz-" + release) or os.path.exists(os.path.join(MODULES, release, "vmlinuz"))


def _describe(release):
    # type: (str) -> dict[str, Any]
    config = files.read_text("/boot/config-" + release) or files.read_text(MODULES + "/%s/build/.config" % release)
    found = re.search(r'(?m)^CONFIG_CC_VERSION_TEXT="(\S*gcc\S*) ', config or "")
    compiler = found.group(1) if found else "gcc"
    image = initramfs_path(release)
    return {
        "headers": has_headers(release),
        "compiler": compiler,
        "compiler_installed": commands.which(compiler) is not None,
        "initramfs_mib": (os.path.getsize(image) >> 20) + 1 if image else None,
    }
