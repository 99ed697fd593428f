"""What the C code inside Python can measure of a CPU with no OpenCL. One thread each."""

from __future__ import absolute_import, division, print_function

import binascii
import ctypes
import hashlib
import struct
import zlib

from .sampling import WrongAnswer, rates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_MIB = 1 << 20
_MILLION_A_SHA256 = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"  # From FIPS 180-2.


def _text(size):
    # type: (int) -> bytes
    """The same hexadecimal digits on every host."""
    return binascii.hexlify(b"".join(hashlib.sha256(struct.pack(">I", i)).digest() for i in range(size // 64)))


def memcpy_bandwidth():
    # type: () -> dict[str, Any]
    size = 128 * _MIB
    source = _text(_MIB) * (size // _MIB)
    target = bytearray(size)
    address = (ctypes.c_char * size).from_buffer(target)

    def work(repeats):
        # type: (int) -> None
        for _ in range(repeats):
            ctypes.memmove(address, source, size)

    samples = rates(work, 2 * size / 1e9, 0.08)
    if target != source:
        raise WrongAnswer("data was damaged in memory")
    return {"samples": samples, "buffer_mib": size // _MIB}


def sha256_rate():
    # type: () -> dict[str, Any]
    data = b"a" * 1000000

    def work(repeats):
        # type: (int) -> None
        for _ in range(repeats):
            if hashlib.sha256(data).hexdigest() != _MILLION_A_SHA256:
                raise WrongAnswer("SHA-256 gave a wrong answer")

    return {"samples": rates(work, len(data) / 1e6, 0.08)}


def deflate_rate():
    # type: () -> dict[str, Any]
    data = _text(_MIB)
    packed = [b""]

    def work(repeats):
        # type: (int) -> None
        for _ in range(repeats):
            packed[0] = zlib.compress(data, 6)

    def check(repeats):
        # type: (int) -> None
        if zlib.decompress(packed[0]) != data:
            raise WrongAnswer("compressed data did not unpack to what it was")

    return {"samples": rates(work, len(data) / 1e6, 0.08, check), "zlib": zlib.ZLIB_VERSION}
