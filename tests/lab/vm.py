"""A host that is a QEMU machine under software emulation: real firmware, GRUB, kernel and modules."""

import shlex
import struct
import subprocess

from .host import Host
from .pci_proxy import PciFunction
from .system import run, write

SECTOR, FIRST_SECTOR, DISK_SIZE = 512, 2048, 24 << 30
MEMORY = "4G"


class VirtualMachine(Host):
    boot_timeout = 3600

    def __init__(self, lab, name, image, hardware):
        super().__init__(lab, name)
        self.hardware = hardware
        self.disk = self.folder / "disk.img"
        self._process = None
        self._tap = f"vm{self.address.rpartition('.')[2]}"
        lab.network.ip(f"tuntap add {self._tap} mode tap", f"link set {self._tap} master lab up")

        changes = self.folder / "upper"
        self.write_identity(changes)
        write(changes / "etc/fstab", "/dev/vda1 / ext4 defaults 0 0\n")
        write(
            changes / "etc/systemd/network/lab.network", f"[Match]\nName=eth0\n[Network]\nAddress={self.address}/24\n"
        )
        self._write_disk(image)

    def _write_disk(self, image):
        root, grub = self.folder / "root", self.folder / "grub"
        with open(self.disk, "wb") as disk:
            disk.truncate(DISK_SIZE)
        size = DISK_SIZE - FIRST_SECTOR * SECTOR
        commands = [["mount", "--mkdir", "--bind", source, f"{root}{place}"] for source, place in image.binds]
        commands.append(["cp", "-r", root / "boot/grub/i386-pc", grub])
        layout = f"offset={FIRST_SECTOR * SECTOR},lazy_itable_init=0"
        commands.append(["mkfs.ext4", "-q", "-E", layout, "-d", root, self.disk, f"{size // 1024}k"])
        steps = [image.mount_command(self.folder), *(shlex.join(map(str, command)) for command in commands)]
        run("unshare", "--mount", "sh", "-c", " && ".join(steps))

        partition = struct.pack("<B3xB3xII", 0x80, 0x83, FIRST_SECTOR, size // SECTOR)
        first_sector = (
            (grub / "boot.img").read_bytes()[:440].ljust(446, b"\0") + partition.ljust(64, b"\0") + b"\x55\xaa"
        )
        with open(self.disk, "r+b") as disk:
            disk.write(first_sector + (grub / "core.img").read_bytes())

    @property
    def is_on(self):
        return self._process is not None and self._process.poll() is None

    def power_on(self, wait=True):
        functions = [PciFunction(device) for device in self.hardware.devices() if device["role"] == "gpu"]
        command = [*self.lab.network.enter, "setpriv", "--pdeathsig=KILL", "qemu-system-x86_64"]
        command += [
            "-nodefaults",
            "-display",
            "none",
            "-serial",
            "stdio",
            "-accel",
            "tcg",
            "-cpu",
            "Nehalem",
            "-smp",
            "2",
        ]
        command += [
            "-m",
            MEMORY,
            "-object",
            f"memory-backend-memfd,id=ram,size={MEMORY}",
            "-machine",
            "memory-backend=ram",
        ]
        command += ["-drive", f"file={self.disk},format=raw,if=virtio,cache=unsafe", "-device", "virtio-rng-pci"]
        command += ["-netdev", f"tap,id=net,ifname={self._tap},script=no,downscript=no"]
        command += ["-device", f"virtio-net-pci,netdev=net,romfile=,mac=52:54:00:00:00:{int(self._tap[2:]):02x}"]
        descriptors = [function.socket.fileno() for function in functions]
        for descriptor in descriptors:
            command += ["-device", f"x-pci-proxy-dev,id=gpu{descriptor},fd={descriptor}"]
        with open(self.log, "a") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=descriptors, start_new_session=True
            )
        for function in functions:
            function.socket.close()
        if wait:
            self.wait_until_up()

    def power_cut(self):
        """Kills QEMU. What the guest had not written to its disk is lost."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def close(self):
        self.power_cut()
