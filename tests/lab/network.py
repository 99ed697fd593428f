"""Network namespaces with no route out. They have no names, and end with the process that made them."""

import contextlib
import ctypes
import glob
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .system import LabError, run

CLONE_NEWNET = 0x40000000


class Namespace:
    def __init__(self):
        command = ["unshare", "--net", "sh", "-c", "ip link set lo up && echo ready && exec cat"]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        if not self._holder.stdout.readline():
            raise LabError("could not make a network namespace")
        self.pid = self._holder.pid
        self.path = f"/proc/{self.pid}/ns/net"
        self.enter = ["nsenter", f"--net={self.path}"]

    def ip(self, *commands):
        run(*self.enter, "ip", "-batch", "-", input="\n".join(commands) + "\n")

    def socket(self):
        def make():  # In a thread of its own, since it stays in the namespace.
            with open(self.path) as namespace:
                if ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) != 0:
                    raise LabError(f"could not enter {self.path}")
            return socket.socket()

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(make).result()

    def close(self):
        """Ends what was left running in the namespace, such as ssh's shared connections."""
        own = os.readlink(self.path)
        for link in map(Path, glob.glob("/proc/[0-9]*/ns/net")):
            with contextlib.suppress(OSError):
                if os.readlink(link) == own:
                    os.kill(int(link.parts[2]), signal.SIGKILL)
        self._holder.communicate()
