"""Who uses the GPUs, and whose work a reboot would end."""

from __future__ import absolute_import, division, print_function

import os
import pwd
import re

from .. import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

# Names as in /proc/PID/comm, which keeps 15 characters.
_DRIVER_SERVICES = (
    "nvidia-persiste",
    "nv-fabricmanage",
    "nv-hostengine",
    "dcgm-exporter",
    "nvidia-powerd",
    "nvidia-imex",
    "nvidia-smi",
)
_DISPLAY_SERVERS = ("Xorg", "X", "Xwayland", "gnome-shell", "kwin_wayland", "sway", "weston", "Hyprland", "cosmic-comp")
_WORK = [
    ("containerd-shim", "container"),
    ("docker-containe", "container"),
    ("conmon", "container"),
    ("lxc-start", "container"),
    ("slurmstepd", "Slurm job"),
    ("qemu-", "virtual machine"),
]
_GPU_DEVICE = re.compile(r"/dev/(nvidia(\d+|ctl|-uvm|-modeset)|kfd)\b")
_COMPUTE_DEVICES = {"/dev/nvidia-uvm", "/dev/kfd"}
_PEOPLE = range(1000, 60000)  # Display managers' greeters have system or dynamic user ids.


def collect():
    # type: () -> dict[str, Any]
    processes = _processes()
    servers = [process for process in processes if process["name"] in _DISPLAY_SERVERS]
    session_users = set(_graphical_logins()) | {server["user"] for server in servers if server["uid"] in _PEOPLE}
    return {
        "desktop": {
            "installed": os.path.exists("/etc/systemd/system/display-manager.service") or bool(servers),
            "running": bool(servers or session_users),
            "sessions": sorted(session_users),
        },
        "gpu_users": _gpu_users(processes, bool(servers)) if os.geteuid() == 0 else "unknown",
        "workloads": [
            {"pid": process["pid"], "name": process["name"], "user": process["user"], "kind": kind}
            for process in processes
            for prefix, kind in _WORK
            if process["name"].startswith(prefix) and process["name"] != "qemu-ga"
        ],
    }


def describe(processes):
    # type: (list[dict[str, Any]]) -> str
    named = ["%(name)s (pid %(pid)s, user %(user)s)" % process for process in processes[:5]]
    return ", ".join(named) + (" and %d more" % (len(processes) - 5) if len(processes) > 5 else "")


def _processes():
    # type: () -> list[dict[str, Any]]
    found, names = [], {}  # type: list[dict[str, Any]], dict[int, str]
    for pid in filter(str.isdigit, files.list_dir("/proc")):
        status = files.read_text("/proc/%s/status" % pid) or ""
        fields = re.search(r"(?s)Name:\t([^\n]*)\n.*?\nUid:\t(\d+)", status)
        if fields:
            uid = int(fields.group(2))
            if uid not in names:
                names[uid] = _user_name(uid)
            found.append({"pid": int(pid), "name": fields.group(1), "uid": uid, "user": names[uid]})
    return found


def _gpu_users(processes, has_display):
    # type: (list[dict[str, Any]], bool) -> list[dict[str, Any]]
    users = []
    for process in processes:
        devices = _open_gpu_devices(process["pid"])
        if not devices:
            continue
        if process["name"] in _DRIVER_SERVICES:
            kind = "service"
        elif process["name"] in _DISPLAY_SERVERS or (has_display and not devices & _COMPUTE_DEVICES):
            kind = "display"
        else:
            kind = "compute"
        users.append({"pid": process["pid"], "name": process["name"], "user": process["user"], "kind": kind})
    return users


def _open_gpu_devices(pid):
    # type: (int) -> set[str]
    devices = set()
    for descriptor in files.list_dir("/proc/%d/fd" % pid):
        try:
            device = _GPU_DEVICE.match(os.readlink("/proc/%d/fd/%s" % (pid, descriptor)))
        except OSError:
            continue
        if device:
            devices.add(device.group(0))
    return devices


def _graphical_logins():
    # type: () -> list[str]
    users = []
    for name in files.list_dir("/run/systemd/sessions"):
        path = "/run/systemd/sessions/" + name
        if not os.path.isfile(path):  # Each session has a pipe here too, which would block a reader.
            continue
        session = dict(re.findall(r"(?m)^(\w+)=(.*)$", files.read_text(path) or ""))
        graphical = session.get("TYPE") in ("x11", "wayland", "mir")
        if graphical and session.get("CLASS") == "user" and session.get("STATE") != "closing":
            users.append(session.get("USER", "unknown"))
    return users


def _user_name(uid):
    # type: (int) -> str
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)
