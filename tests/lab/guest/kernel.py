#!/usr/libexec/lab/interpreter -BES
"""The kernel's side of loading and unloading a module. The exit status is the errno of the system call."""

import contextlib
import errno
import fcntl
import glob
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

MODULES = Path("/sys/module")
PCI = Path("/sys/bus/pci")
HARDWARE = json.loads(Path("/run/lab/hardware.json").read_text())
GPUS = [device for device in HARDWARE["devices"] if device["role"] == "gpu" and device["vendor"] == "10de"]
SWITCHES = [device for device in HARDWARE["devices"] if device["role"] == "nvswitch"]
FIRST_TURING = 0x1E00
NODES = {
    "nvidia": ["/dev/nvidiactl", *(f"/dev/nvidia{index}" for index in range(len(GPUS)))],
    "nvidia_uvm": ["/dev/nvidia-uvm", "/dev/nvidia-uvm-tools"],
    "nouveau": ["/dev/dri/card0"],
}
SIGNATURE_MARK = b"~Module signature appended~\n"


def put(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target.resolve(), path.parent.resolve()))


def insert(opened):
    path = os.readlink(opened)
    listed = subprocess.run(["modinfo", "--null", path], capture_output=True, text=True).stdout
    fields = (field.replace(":", "=", 1) if "=" not in field else field for field in listed.split("\0"))
    info = {key: value.strip() for key, _, value in (field.partition("=") for field in fields)}
    if not info.get("vermagic", "").startswith(os.uname().release + " "):
        return errno.ENOEXEC
    if HARDWARE["secure_boot"] and info.get("intree") != "Y" and not is_trusted(Path(path).read_bytes()):
        return errno.EKEYREJECTED
    name, folder = info["name"], MODULES / info["name"]
    needed = [MODULES / other.replace("-", "_") for other in info["depends"].split(",") if other]
    if folder.exists():
        return errno.EEXIST
    if not all(other.exists() for other in needed):
        return errno.ENOENT
    if name in ("nvidia", "nouveau") and not claim_cards(name, info):
        return errno.ENODEV

    (folder / "holders").mkdir(parents=True)
    put(folder / "initstate", "live")
    put(folder / "refcnt", 0)
    put(folder / "taint", "" if info.get("intree") else "POE" if info["license"] == "NVIDIA" else "OE")
    if "version" in info:
        put(folder / "version", info["version"])
    for other in needed:
        link(other / "holders" / name, folder)
    for node in NODES.get(name, []):
        Path(node).parent.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):
            os.link("/dev/null", node)
    return 0


def is_trusted(module):
    """Whether the module's PKCS#7 signature was made with an enrolled key."""
    if not module.endswith(SIGNATURE_MARK):
        return False
    module = module.removesuffix(SIGNATURE_MARK)
    length = int.from_bytes(module[-4:], "big")
    Path("/run/lab/signed").write_bytes(module[: -12 - length])
    command = "openssl cms -verify -binary -inform DER -nointern -noverify -content /run/lab/signed"
    command += " -certfile /run/lab/enrolled.pem"
    return subprocess.run(command.split(), input=module[-12 - length : -12], capture_output=True).returncode == 0


def claim_cards(name, info):
    is_open = info["license"] != "NVIDIA"
    cards = [gpu for gpu in GPUS if not (PCI / "devices" / gpu["bus_id"] / "driver").exists()]
    if name == "nvidia" and is_open:
        cards = [gpu for gpu in cards if int(gpu["device"], 16) >= FIRST_TURING]
    if name == "nvidia" and not cards:
        return False
    (PCI / "drivers" / name).mkdir(parents=True)
    for card in cards:
        link(PCI / "devices" / card["bus_id"] / "driver", PCI / "drivers" / name)
        link(PCI / "drivers" / name / card["bus_id"], PCI / "devices" / card["bus_id"])
    if name == "nvidia":
        kind = "Open Kernel Module for x86_64" if is_open else "x86_64 Kernel Module"
        banner = f"NVRM version: NVIDIA UNIX {kind}  {info['version']}  Tue Apr  8 12:41:17 UTC 2025"
        put("/proc/driver/nvidia/version", f"{banner}\nGCC version:  gcc version 12.2.0 (Debian 12.2.0-14) ")
        for card in cards:
            text = f"Model: \t\t {card['name']}\nGPU UUID: \t {card['uuid']}\nBus Location: \t {card['bus_id']}"
            put(f"/proc/driver/nvidia/gpus/{card['bus_id']}/information", text)
        for switch in SWITCHES:
            put(f"/proc/driver/nvidia-nvswitch/devices/{switch['bus_id']}/information", "State: Active")
    return True


def delete(name):
    folder = MODULES / name
    if not folder.exists():
        return errno.ENOENT
    if use_count(name):
        return errno.EWOULDBLOCK
    for holder in MODULES.glob(f"*/holders/{name}"):
        holder.unlink()
    for driver in PCI.glob("devices/*/driver"):
        if driver.resolve().name == name:
            driver.unlink()
    for tree in (folder, PCI / "drivers" / name, f"/proc/driver/{name}", f"/proc/driver/{name}-nvswitch"):
        shutil.rmtree(tree, ignore_errors=True)
    return 0


def use_count(name):
    users = len(os.listdir(MODULES / name / "holders"))
    for descriptor in glob.glob("/proc/[0-9]*/fd/*") if name in NODES else []:
        with contextlib.suppress(OSError):
            users += os.readlink(descriptor) in NODES[name]
    return users


def count(_):
    for folder in MODULES.iterdir():
        put(folder / "refcnt", use_count(folder.name))
    return 0


if __name__ == "__main__":
    os.umask(0o022)
    with open("/run/lab/kernel.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sys.exit({"insert": insert, "delete": delete, "count": count}[sys.argv[1]](sys.argv[2]))
