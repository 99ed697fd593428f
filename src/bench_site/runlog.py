"""The full log of one run: all that Ansible printed, less the secrets."""

import os
import re
import time
from contextlib import suppress

from .errors import BadInput
from .paths import create_file, make_folder

_KEPT = 500
_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}\.log")


def new_run_id() -> str:
    """Ids sort by time."""
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


class RunLog:
    def __init__(self, state_dir: str, run_id: str) -> None:
        folder = os.path.join(state_dir, "logs")
        self.path = os.path.join(folder, f"{run_id}.log")
        try:
            make_folder(folder)
            self._descriptor = create_file(self.path)
            older = sorted(name for name in os.listdir(folder) if _NAME.fullmatch(name))[:-_KEPT]
        except OSError as error:
            raise BadInput(
                "state-dir-unusable",
                f"Cannot write to {folder}: {error.strerror}.",
                "Choose a folder that you can write to, with --state-dir or BENCH_SITE_STATE_DIR.",
            ) from None
        for name in older:
            with suppress(OSError):
                os.remove(os.path.join(folder, name))

    def write(self, text: str) -> None:
        with suppress(OSError):  # A full disk here is no reason to leave a host half changed.
            os.write(self._descriptor, f"{text}\n".encode(errors="replace"))

    def close(self) -> None:
        os.close(self._descriptor)
