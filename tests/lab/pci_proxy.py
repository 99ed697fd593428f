"""A PCI function for a QEMU guest, served over the protocol of `x-pci-proxy-dev`.

It has a configuration space, and memory that reads as zero but for the registers that name the chip. That is enough
for NVIDIA's module to claim it. There is no GPU behind it.
"""

import contextlib
import socket
import struct
import threading

REPLY, CONFIG_WRITE, CONFIG_READ, BAR_WRITE, BAR_READ, SET_IRQFD, RESET = range(1, 8)
HEADER = struct.Struct("<i4xQ")
COMMAND_REGISTER, FIRST_BAR, INTERRUPT_LINE = 0x04, 0x10, 0x3C
BARS, BAR_SIZE = 3, 16 << 20
# Device id -> NV_PMC_BOOT_0 and NV_PMC_BOOT_42.
CHIPS = {"1db4": {0x000: 0x140000A1, 0xA00: 0x140A1000}}


class PciFunction:
    def __init__(self, device):
        """`device` is one of `Hardware.devices()`. QEMU is to inherit `socket`."""
        vendor, model, pci_class = (int(device[key], 16) for key in ("vendor", "device", "class"))
        self._registers = CHIPS.get(device["device"], {})
        self._config = bytearray(4096)
        struct.pack_into("<HH4xI", self._config, 0, vendor, model, pci_class << 8 | 0xA1)
        struct.pack_into("<H", self._config, 0x2C, vendor)
        self._config[INTERRUPT_LINE + 1] = 1

        self._writable = bytearray(len(self._config))
        struct.pack_into("<H", self._writable, COMMAND_REGISTER, 0x0407)
        struct.pack_into(f"<{BARS}I", self._writable, FIRST_BAR, *[-BAR_SIZE & 0xFFFFFFFF] * BARS)
        self._writable[INTERRUPT_LINE] = 0xFF

        ours, self.socket = socket.socketpair()
        threading.Thread(target=self._serve, args=(ours,), daemon=True).start()

    def _serve(self, connection):
        with connection, connection.makefile("rb") as stream, contextlib.suppress(ConnectionError):
            while header := stream.read(HEADER.size):
                command, size = HEADER.unpack(header)
                answer = self._answer(command, stream.read(size))
                if answer is not None:
                    connection.sendall(HEADER.pack(REPLY, 8) + answer.to_bytes(8, "little"))

    def _answer(self, command, body):
        if command in (CONFIG_READ, CONFIG_WRITE):
            offset, value, length = struct.unpack_from("<IIi", body)
            field = slice(offset, offset + length)
            current = int.from_bytes(self._config[field], "little")
            if command == CONFIG_WRITE:
                mask = int.from_bytes(self._writable[field], "little")
                self._config[field] = (current & ~mask | value & mask).to_bytes(length, "little")
            return current
        if command == BAR_READ:
            (address,), (base,) = struct.unpack_from("<Q", body), struct.unpack_from("<I", self._config, FIRST_BAR)
            return self._registers.get(address - base, 0)
        return 0 if command in (BAR_WRITE, RESET) else None
