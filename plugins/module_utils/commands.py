"""The one door to external programs: argument lists, a time limit, and English output."""

from __future__ import absolute_import, division, print_function

import os
import signal
import subprocess
import tempfile
import time

SYSTEM_PATH = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"]
NOT_FOUND = 127
TIMED_OUT = 124


class Finished(object):
    def __init__(self, rc, stdout, stderr):
        # type: (int, str, str) -> None
        self.rc = rc
        self.stdout = stdout
        self.stderr = stderr

    @property
    def output(self):
        # type: () -> str
        return (self.stdout + "\n" + self.stderr).strip()


def search_path():
    # type: () -> list[str]
    """PATH, then the system folders that a login without root or a boot unit may lack."""
    folders = [folder for folder in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    return folders + [folder for folder in SYSTEM_PATH if folder not in folders]


def which(name):
    # type: (str) -> str | None
    for folder in search_path():
        path = os.path.join(folder, name)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return None


def run(argv, timeout=60.0, env=None, cwd=None):
    # type: (list[str], float, dict[str, str] | None, str | None) -> Finished
    """Run a program to its end. `env` adds to the environment; `rc` may be NOT_FOUND or TIMED_OUT.

    Output goes to files, and a killed program is not waited for: a process stuck in a sick GPU's
    driver ignores SIGKILL, and would hold a pipe open for ever.
    """
    environment = dict(os.environ, LC_ALL="C", PATH=os.pathsep.join(search_path()))
    environment.update(env or {})
    with open(os.devnull, "rb") as stdin, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            process = subprocess.Popen(
                argv, stdin=stdin, stdout=out, stderr=err, env=environment, cwd=cwd, preexec_fn=os.setpgrp
            )
        except OSError as problem:
            return Finished(NOT_FOUND, "", "%s: %s" % (argv[0], problem.strerror))
        rc = _wait(process, timeout)
        out.seek(0)
        err.seek(0)
        return Finished(rc, out.read().decode("utf-8", "replace"), err.read().decode("utf-8", "replace"))


def _wait(process, timeout):
    # type: (subprocess.Popen[bytes], float) -> int
    waited, pause = 0.0, 0.001  # Counted, not read from a clock that may jump at boot.
    try:
        while process.poll() is None and waited < timeout:
            time.sleep(pause)
            waited += pause
            pause = min(pause * 1.5, 0.1)
    finally:
        if process.returncode is None:
            try:
                os.killpg(process.pid, signal.SIGKILL)
            except OSError:
                pass
    return TIMED_OUT if process.returncode is None else process.returncode
