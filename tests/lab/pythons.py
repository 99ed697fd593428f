"""Real Python interpreters other than Debian's: pyenv's where it has the version, else conda-forge's."""

import os
import shutil
from pathlib import Path

from .cache import cached
from .system import Unavailable, run

NEWEST = "newest"
NEWEST_AT_LEAST = "3.14"

# pyenv's builds look for libpython where they were built. conda's find their own libraries, and must not share them.
LINK_LIBRARIES = """
for prefix in /opt/python*; do
    [ -d $prefix/conda-meta ] || echo $prefix/lib > /etc/ld.so.conf.d/${prefix##*/}.conf
done
ldconfig
"""


def find(version):
    """The installation folder of a version such as "2.7" or NEWEST, and its major.minor version."""
    prefix = _from_pyenv(version) or _from_conda(version)
    return prefix, max(path.parent.name for path in prefix.glob("lib/python*/os.py") if not path.parent.is_symlink())[
        6:
    ]


def _from_pyenv(version):
    versions = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")) / "versions"
    pattern = "3.1[4-9].*" if version == NEWEST else f"{version}.*"
    return max(versions.glob(pattern), default=None)


def _from_conda(version):
    wanted = f"python>={NEWEST_AT_LEAST}" if version == NEWEST else f"python={version}"

    def build(folder):
        if not shutil.which("micromamba"):
            raise Unavailable(f"{wanted} needs pyenv with that version, or micromamba")
        run("micromamba", "create", "--yes", "--prefix", folder / "prefix", "--channel", "conda-forge", wanted)

    return cached("interpreter", wanted, build) / "prefix"
