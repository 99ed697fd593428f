"""NVIDIA's runfile and the installer in it, which is used for user space alone."""

from __future__ import absolute_import, division, print_function

import glob
import os
import re
import shutil

from .. import commands, files
from ..problems import ProblemError
from . import layout, log

STATE = "/var/lib/nvidia"
_FILE_LIST = STATE + "/log"
_UNINSTALLER = "/usr/bin/nvidia-uninstall"
_SYMLINK, _FILE, _BACKED_UP_SYMLINK, _FIRST_BACKUP = 0, 1, 2, 100
# The switch does these jobs itself. Flags get backported, so the installer is asked which it knows.
_FLAGS_IF_KNOWN = ["--skip-module-unload", "--no-rebuild-initramfs", "--no-disable-nouveau"]
_PLACES = ["/usr/bin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/lib/*-linux-gnu", "/usr/lib*/vdpau"]


def is_installed():
    # type: () -> bool
    return os.path.exists(_UNINSTALLER) or os.path.exists(_FILE_LIST)


def tree(version):
    # type: (str) -> str
    return layout.staged(version, "tree")


def unpack(version):
    # type: (str) -> None
    """Check the runfile, unpack it, and make sure that it is the version that it claims to be."""
    runfile, draft = layout.runfile(version), tree(version) + ".part"
    files.remove(draft)
    files.remove(tree(version))
    finished = log.run(["sh", runfile, "--check"])
    if finished.rc != 0:
        raise ProblemError(
            "runfile-corrupt",
            "The runfile for %s is truncated or damaged: %s" % (version, log.first_error(finished)),
            "Replace the file at its source with a whole one, and run again.",
        )
    log.must(["sh", runfile, "--extract-only", "--target", draft], "runfile-corrupt", "The runfile did not unpack")
    inside = _manifest(draft)[1:2]
    if inside != [version]:
        files.remove(draft)
        raise ProblemError(
            "runfile-wrong-version",
            "The runfile holds driver %s, not %s." % ("".join(inside) or "(unknown)", version),
            "Make nvidia_driver_version and the runfile agree.",
        )
    os.rename(draft, tree(version))


def module_names(version):
    # type: (str) -> list[str]
    return _manifest(tree(version))[3].split()


def install(version):
    # type: (str) -> None
    """Install user space. The installer first removes any earlier runfile driver, DKMS entry included."""
    program = os.path.join(tree(version), "nvidia-installer")
    flags = ["--silent", "--no-kernel-module", "--no-x-check", "--no-nouveau-check"]
    argv = [program] + flags + _known(program, _FLAGS_IF_KNOWN)
    log.must(argv, "installer-failed", "NVIDIA's installer failed", cwd=tree(version))


def uninstall(version=None):
    # type: (str | None) -> None
    """Remove user space, with the staged installer of `version` if there is one.

    The uninstaller exits 0 when it fails, and gives up on a list that a power cut left half written,
    so whatever it leaves is undone from that list here.
    """
    staged = os.path.join(tree(version), "nvidia-installer") if version else ""
    program = staged if os.path.exists(staged) else "/usr/bin/nvidia-installer"
    if os.path.exists(_FILE_LIST):
        log.run([program, "--uninstall", "--silent"] + _known(program, ["--skip-module-unload"]))
    entries = _entries()
    for path in installed_paths():
        files.remove(path)
    for kind, path, detail in entries:
        backup = os.path.join(STATE, str(kind))
        if kind == _BACKED_UP_SYMLINK and detail and not os.path.lexists(path):
            os.symlink(detail, path)
        elif kind >= _FIRST_BACKUP and os.path.exists(backup):
            shutil.move(backup, path)
    files.remove(STATE)


def installed_paths():
    # type: () -> list[str]
    """The files and links that the installer says it put there."""
    return [path for kind, path, _ in _entries() if kind in (_SYMLINK, _FILE) and not _is_folder(path)]


def possible_paths(version):
    # type: (str) -> list[str]
    """Existing files that installing `version` would write, for when its own list cannot be trusted."""
    names = {os.path.basename(line.split()[0]) for line in _manifest(tree(version))[8:] if line}
    own = {name for name in names | {"nvidia-uninstall"} if is_essential(name, version)}
    folders = {os.path.realpath(folder) for place in _PLACES for folder in glob.glob(place)}
    found = [os.path.join(folder, name) for folder in folders for name in files.list_dir(folder) if name in own]
    return [path for path in found if not _is_folder(path)] + glob.glob("/lib/firmware/nvidia/" + version)


def is_essential(path, version):
    # type: (str, str) -> bool
    """True for NVIDIA's own files. Shared ones such as libOpenCL may be replaced by a package."""
    name = os.path.basename(path)
    return not path.startswith("/usr/share/") and (
        version in path or name.startswith(("nvidia", "libnvidia", "libcuda"))
    )


def _is_folder(path):
    # type: (str) -> bool
    return os.path.isdir(path) and not os.path.islink(path)


def _manifest(folder):
    # type: (str) -> list[str]
    return [line.strip() for line in (files.read_text(os.path.join(folder, ".manifest")) or "").splitlines()]


def _entries():
    # type: () -> list[tuple[int, str, str]]
    """The installer's list as (kind, path, the line after). A cut-off last line is left out."""
    text = (files.read_bytes(_FILE_LIST) or b"").decode("utf-8", "replace")
    return [(int(kind), path, detail) for kind, path, detail in re.findall(r"(?m)^(\d+): (/.+)\n(?=(.*))", text)]


def _known(program, flags):
    # type: (str, list[str]) -> list[str]
    offered = set(re.findall(r"--[a-z-]+", commands.run([program, "--advanced-options"]).output))
    return [flag for flag in flags if flag in offered]
