"""Measure one OpenCL device. Every answer is exact, so that it can be checked bit for bit."""

from __future__ import absolute_import, division, print_function

import ctypes
import os
import struct
from ctypes import c_float, c_uint32

from . import opencl
from .sampling import WrongAnswer, rates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_MIB = 1 << 20
_CHAINS = 12  # Independent sums: enough to hide the latency of two FMA units, and few enough for 16 registers.
_UNROLL = 16
_PERIOD = 1024
_BLOCK = 64
_VECTOR_BYTES = 16

_SOURCE = """
#pragma OPENCL FP_CONTRACT ON
#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11)
#define START(k) floatN x##k = first + (float)(k * WIDTH);
#define STEP(k) x##k = x##k * a + b;
#define FOUR_STEPS EACH(STEP) EACH(STEP) EACH(STEP) EACH(STEP)
#define SUM(k) total += convert_uintN(x##k);

__constant float lanes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* a and b are 1, which the compiler cannot know. The sums stay whole and below 2^24, so they are exact. */
__kernel void compute(__global uint *out, float a, float b, uint seed, uint rounds) {
    floatN first = vloadN(0, lanes) + (float)(get_global_id(0) % PERIOD + seed);
    EACH(START)
    for (uint i = 0; i < rounds; i++) {
        FOUR_STEPS FOUR_STEPS FOUR_STEPS FOUR_STEPS
    }
    uintN total = 0;
    EACH(SUM)
    uint parts[WIDTH];
    vstoreN(total, 0, parts);
    uint sum = 0;
    for (int i = 0; i < WIDTH; i++)
        sum += parts[i];
    out[get_global_id(0)] = sum;
}

uint4 pattern(size_t i) {
    return ((uint4)(0, 1, 2, 3) + (uint)i * 4u) * 2654435761u;
}

__kernel void fill(__global uint4 *target) {
    target[get_global_id(0)] = pattern(get_global_id(0));
}

/* Adds 1, so that the final values show that every copy took place. */
__kernel void copy(__global const uint4 *restrict source, __global uint4 *restrict target) {
    target[get_global_id(0)] = source[get_global_id(0)] + 1u;
}

__kernel void count_right(__global const uint4 *source, __global uint *counts, uint copies) {
    size_t i = get_group_id(0) * get_local_size(0) * BLOCK + get_local_id(0);
    uint right = 0;
    for (int n = 0; n < BLOCK; n++, i += get_local_size(0))
        right += all(source[i] == pattern(i) + copies);
    counts[get_global_id(0)] = right;
}
"""


def _power_of_two(limit):
    # type: (int) -> int
    return 1 << (limit.bit_length() - 1)


def memory_test_bytes(is_gpu, memory, largest_buffer, cache):
    # type: (bool, int, int, int) -> int
    """The size of each of two buffers: far beyond any cache, with room left for a desktop."""
    wanted = 1024 * _MIB if is_gpu else max(256 * _MIB, 4 * cache)
    return _power_of_two(min(wanted, 2048 * _MIB, largest_buffer, memory // 8))


class Bench(object):
    """Each measurement returns `samples`, and the sizes that it used."""

    def __init__(self, device, is_gpu):
        # type: (opencl.Device, bool) -> None
        self.units = device.number(opencl.DEVICE_MAX_COMPUTE_UNITS)
        self.is_gpu = is_gpu
        # Some of AMD's GPUs reach their peak only on pairs.
        self.width = max(2, _power_of_two(device.number(opencl.DEVICE_NATIVE_VECTOR_WIDTH_FLOAT) or 1))
        self.memory_bytes = memory_test_bytes(
            is_gpu,
            device.number(opencl.DEVICE_GLOBAL_MEM_SIZE),
            device.number(opencl.DEVICE_MAX_MEM_ALLOC_SIZE),
            device.number(opencl.DEVICE_GLOBAL_MEM_CACHE_SIZE),
        )
        names = ("float", "uint", "convert_uint", "vload", "vstore")
        options = ["-D%sN=%s%d" % (name, name, self.width) for name in names]
        options.append("-DWIDTH=%d -DPERIOD=%d -DBLOCK=%d" % (self.width, _PERIOD, _BLOCK))
        self.session = opencl.Session(device, _SOURCE, " ".join(options))

    def _kernel(self, name):
        # type: (str) -> tuple[ctypes.c_void_p, int]
        kernel, largest_group = self.session.kernel(name)
        return kernel, _power_of_two(min(largest_group, 256))

    def compute(self):
        # type: () -> dict[str, Any]
        kernel, group = self._kernel("compute")
        items = self.units * _PERIOD * (16 if self.is_gpu else 4)
        sums = _CHAINS * self.width
        out = self.session.buffer(4 * items)
        seed = c_uint32(0)

        def work(rounds):
            # type: (int) -> None
            seed.value += 1  # So that the answer of an earlier launch is wrong for this one.
            self.session.launch(kernel, items, group, out, c_float(1), c_float(1), seed, c_uint32(rounds))
            self.session.finish()

        def check(rounds):
            # type: (int) -> None
            first = sums * (seed.value + rounds * _UNROLL) + sums * (sums - 1) // 2
            period = struct.pack("=%dI" % _PERIOD, *[(first + sums * i) & 0xFFFFFFFF for i in range(_PERIOD)])
            if self.session.fetch(out, 4 * items) != period * (items // _PERIOD):
                raise WrongAnswer("the device's arithmetic gave wrong answers")

        flops = 2 * items * sums * _UNROLL
        return {
            "samples": rates(work, flops / 1e9, 0.1, check, warm_up=4),
            "work_items": items,
            "vector_width": self.width,
        }

    def memory_bandwidth(self):
        # type: () -> dict[str, Any]
        items = self.memory_bytes // _VECTOR_BYTES
        buffers = [self.session.buffer(self.memory_bytes), self.session.buffer(self.memory_bytes)]
        copies = c_uint32(0)
        fill, fill_group = self._kernel("fill")
        copy, copy_group = self._kernel("copy")
        self.session.launch(fill, items, fill_group, buffers[0])

        def work(repeats):
            # type: (int) -> None
            for _ in range(repeats):
                self.session.launch(copy, items, copy_group, *buffers)
                buffers.reverse()
            copies.value += repeats
            self.session.finish()

        samples = rates(work, 2 * self.memory_bytes / 1e9, 0.08)
        count_right, count_group = self._kernel("count_right")
        counters = items // _BLOCK
        counts = self.session.buffer(4 * counters)
        self.session.launch(count_right, counters, count_group, buffers[0], counts, copies)
        if self.session.fetch(counts, 4 * counters) != struct.pack("=I", _BLOCK) * counters:
            raise WrongAnswer("data was damaged in the device's memory")
        return {"samples": samples, "buffer_mib": self.memory_bytes // _MIB}


class Link(object):
    """Transfers between pinned host memory and the device. `host_to_device` comes first."""

    def __init__(self, bench):
        # type: (Bench) -> None
        self.session = bench.session
        self.size = min(64 * _MIB, bench.memory_bytes)
        self.host = self.session.pinned(self.size)
        self.device = self.session.buffer(self.size)
        block = os.urandom(_MIB + 1)  # The odd length shows up a page that went to the wrong place.
        self.data = (block * (self.size // _MIB))[: self.size]
        ctypes.memmove(self.host, self.data, self.size)

    def host_to_device(self):
        # type: () -> dict[str, Any]
        measured = self._measure(self.session.write)
        ctypes.memset(self.host, 0, self.size)
        self.session.read(self.device, self.host, self.size)
        self.session.finish()
        return self._checked(measured)

    def device_to_host(self):
        # type: () -> dict[str, Any]
        ctypes.memset(self.host, 0, self.size)
        return self._checked(self._measure(self.session.read))

    def _measure(self, transfer):
        # type: (Any) -> dict[str, Any]
        def work(repeats):
            # type: (int) -> None
            for _ in range(repeats):
                transfer(self.device, self.host, self.size)
            self.session.finish()

        return {"samples": rates(work, self.size / 1e9, 0.025), "buffer_mib": self.size // _MIB}

    def _checked(self, measured):
        # type: (dict[str, Any]) -> dict[str, Any]
        if ctypes.string_at(self.host, self.size) != self.data:
            raise WrongAnswer("data was damaged between the host and the device")
        return measured
