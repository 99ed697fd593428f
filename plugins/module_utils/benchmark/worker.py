"""The process of one case. What it prints is the case's log."""

from __future__ import absolute_import, division, print_function

import glob
import json
import os
import re
import signal
import subprocess

from ..problems import ProblemError
from . import account, installed, layout, processes, quick, tf_install  # noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


def work(folder, index):
    # type: (layout.Folder, int) -> int
    case = folder.read_spec()["cases"][index]
    supervisor = os.getppid()
    with open(folder.case(index, "data"), "w") as data:
        if case.get("uid") is not None:
            account.become(case["uid"])
        # Should the supervisor be killed outright, this process clears up in its place.
        processes.adopt_orphans()
        signal.signal(signal.SIGTERM, _give_up)
        processes.signal_when_parent_dies(signal.SIGTERM)
        if os.getppid() != supervisor:
            return 1
        try:
            json.dump(KINDS[case["kind"]](case, folder), data)
        except ProblemError as stop:
            json.dump({"problem": stop.problem}, data)
            return 1
    return 0


def _give_up(number, frame):
    # type: (int, object) -> None
    processes.kill_all(processes.descendants)
    os._exit(128 + number)


def _tf_cnn(case, folder):
    # type: (dict[str, Any], layout.Folder) -> dict[str, Any]
    venv, source = installed.path_of(case["folder"], "venv"), installed.path_of(case["folder"], "source")
    if not (venv and source):
        raise ProblemError("tf-not-prepared", "tf_cnn is not installed in %s." % case["folder"], "Run again.")
    parts = installed.read(case["folder"])
    environment = dict(tf_install.environment(parts["venv"]["found"]["packages"]), **case.get("env") or {})
    # TensorFlow does not always find the CUDA that pip put beside it, or finds the host's other one first.
    for variable, kind in (("LD_LIBRARY_PATH", "lib"), ("PATH", "bin")):
        folders = sorted(_nvidia_folders(venv, kind)) + environment.get(variable, "").split(os.pathsep)
        environment[variable] = os.pathsep.join(filter(None, folders))
    command = [os.path.join(venv, "bin", "python"), "-B", "-u", tf_install.SCRIPT] + case["args"]
    rc = subprocess.call(command, cwd=source, env=environment, close_fds=True)
    return {
        "rc": rc,
        "exit": processes.describe_exit(rc),
        "python": parts["venv"]["wanted"]["python_version"],
        "packages": parts["venv"]["found"]["packages"],
        "source_sha256": parts["source"]["found"]["sha256"],
    }


def _nvidia_folders(venv, kind):
    # type: (str, str) -> list[str]
    literal = re.sub(r"([*?[])", r"[\1]", venv)
    return glob.glob(os.path.join(literal, "lib/python*/site-packages/nvidia/*", kind))


KINDS = {
    "quick": quick.measure,
    "tf_cnn": _tf_cnn,
    "tf_venv": tf_install.install_venv,
    "tf_source": tf_install.install_source,
}  # type: dict[str, Callable[[dict[str, Any], layout.Folder], dict[str, Any]]]
