"""CDI specs name the driver's libraries by version, so containers break when the driver moves without them."""

from __future__ import absolute_import, division, print_function

import glob
import re
import shutil

from .. import files
from ..problems import warning
from . import log


def refresh(version):
    # type: (str) -> list[dict[str, str]]
    """Generate each outdated spec again, keeping the old one beside it. Returns warnings."""
    warnings = []
    for path in sorted(glob.glob("/etc/cdi/*") + glob.glob("/var/run/cdi/*")):
        if not path.endswith((".yaml", ".json")) or not _is_outdated(path, version):
            continue
        shutil.copy2(path, path + ".bench-site-old")
        command = ["nvidia-ctk", "cdi", "generate", "--output=" + path]
        finished = log.run(command, timeout=300)
        if finished.rc != 0 or _is_outdated(path, version):
            message = "%s names the previous driver, so GPU containers will not start: %s"
            fix = "Run `%s`." % " ".join(command)
            warnings.append(warning("cdi-spec-stale", message % (path, log.first_error(finished)), fix))
    return warnings


def _is_outdated(path, version):
    # type: (str, str) -> bool
    named = re.findall(r"libcuda\.so\.(\d+\.[\d.]*\d)", files.read_text(path) or "")
    return bool(named) and version not in named
