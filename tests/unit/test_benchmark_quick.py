"""The suite quick, from the host's kernels to the results. The kernels really run, on PoCL."""

import itertools
import os
import threading
import time

import pytest
from bench_site_gpu.module_utils.benchmark import quick as host_side
from bench_site_gpu.module_utils.benchmark import quick_opencl, sampling
from bench_site_gpu.plugin_utils.suites import quick
from bench_site_gpu.plugin_utils.suites.base import Host
from benchmark_kit import gpu as stand_in
from benchmark_kit import local

OPENCL = ["compute", "memory_bandwidth", "host_to_device", "device_to_host"]
NATIVE = ["memcpy_bandwidth", "sha256_rate", "deflate_rate"]
MIB, GIB = 1 << 20, 1 << 30


@pytest.fixture
def opencl(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(stand_in.build_opencl(tmp_path).parent), prepend=":")
    local.stand_in_smi(tmp_path, monkeypatch)
    return lambda faults: monkeypatch.setenv("STANDIN_GPUS", ",".join(map("=".join, faults.items())))


def measure(tmp_path, bus_ids=(), **wishes):
    host = Host(
        {}, [local.gpu(bus_id) for bus_id in bus_ids], local.wishes(**{"benchmark_quick_timeout": 200} | wishes)
    )
    (case,) = quick.cases(host)
    (outcome,), problems = local.finish(local.start(tmp_path, [case]))
    assert problems == []
    results, problems = quick.judge(host, case, outcome)
    return results, [problem for problem in problems if problem["code"] != "noisy-result"]


def valid(results, bus_id):
    return [result["metric"] for result in results if result["valid"] and result["gpu"] == bus_id]


def test_the_cpu_is_measured_through_opencl_when_asked_for_on_a_gpu_host(tmp_path):
    stand_in.real_opencl()
    results, problems = measure(tmp_path, ["0000:01:00.0"], benchmark_device="cpu")
    assert (valid(results, None), problems) == (OPENCL, [])
    for result in results:
        assert (result["device"], result["gpu_count"], len(result["samples"])) == ("cpu", 0, 7)
        assert result["value"] == sorted(result["samples"])[3] > 0
        assert result["context"]["opencl"]["platform"] == "Portable Computing Language"


def test_with_no_opencl_only_native_metrics_are_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    results, problems = measure(tmp_path)
    assert (valid(results, None), len(results), problems) == (NATIVE, 3, [])
    assert not any("FLOPS" in result["unit"] for result in results)


def test_a_cpu_whose_opencl_crashes_is_measured_natively_with_a_warning(tmp_path, monkeypatch, opencl):
    monkeypatch.setenv("STANDIN_CPU_CRASHES", "1")
    results, (problem,) = measure(tmp_path)
    assert valid(results, None) == NATIVE
    assert (problem["code"], problem["severity"]) == ("opencl-broken", "warning")


def test_a_gpu_that_opencl_does_not_list_gets_no_cpu_figure(tmp_path, monkeypatch):
    stand_in.real_opencl()
    local.stand_in_smi(tmp_path, monkeypatch)
    results, (problem,) = measure(tmp_path, ["0000:fe:1f.0"])
    assert [(result["metric"], result["valid"], result["value"]) for result in results] == [
        (metric, False, None) for metric in OPENCL
    ]
    assert problem["code"] == "opencl-no-device"


def test_each_of_eight_gpus_gets_its_own_verdict(tmp_path, opencl):
    cases = {
        "0000:18:00.0": ("healthy", OPENCL, None),
        "0000:2a:00.0": ("crash", [], "SIGSEGV"),
        "0000:3a:00.0": ("bit-flip", [], "damaged"),
        "0000:5d:00.0": ("lazy", OPENCL[2:], "wrong answers"),
        "0000:9a:00.0": ("full", [], "CL_MEM_OBJECT_ALLOCATION_FAILURE"),
        "0000:ab:00.0": ("crash-in-transfer", OPENCL[:2], "SIGSEGV"),
        "0000:ba:00.0": (None, [], "lists no GPU at this PCI address"),
        "0001:18:00.0": ("healthy", OPENCL, None),
    }
    opencl({bus_id: fault for bus_id, (fault, _, _) in reversed(cases.items()) if fault})
    results, problems = measure(tmp_path, cases)
    assert len(results) == 32
    assert {result["device"] for result in results} == {"gpu"}
    for bus_id, (_, metrics, cause) in cases.items():
        assert valid(results, bus_id) == metrics, bus_id
        messages = " ".join(problem["message"] for problem in problems if bus_id in problem["message"])
        assert cause in messages if cause else not messages


def test_a_hung_driver_is_stopped(tmp_path, opencl):
    opencl({"0000:01:00.0": "hang"})
    results, (problem,) = measure(tmp_path, ["0000:01:00.0"], benchmark_quick_timeout=2)
    assert (valid(results, "0000:01:00.0"), problem["code"]) == ([], "benchmark-timeout")


@pytest.mark.parametrize(("style", "found"), [("nvidia", True), ("amd", True), ("none", False)])
def test_a_gpu_is_found_by_each_vendors_extension(tmp_path, monkeypatch, opencl, style, found):
    monkeypatch.setenv("STANDIN_ADDRESS", style)
    opencl({"0000:01:00.0": "crash", "0000:c3:1d.2": "full"})
    _, (problem,) = measure(tmp_path, ["0000:c3:1d.2"])
    assert problem["code"] == ("opencl-error" if found else "opencl-no-device")


def test_an_address_with_no_domain_counts_only_where_one_gpu_fits():
    assert host_side.bus_id_of((None, 0, 0, 0), ["0001:00:00.0", "0002:00:00.0"]) is None
    assert host_side.bus_id_of((None, 0, 0, 0), ["0001:00:00.0", "0002:01:00.0"]) == "0001:00:00.0"
    assert host_side.bus_id_of((2, 0, 0, 0), ["0001:00:00.0", "0002:00:00.0"]) == "0002:00:00.0"


@pytest.mark.parametrize(
    ("is_gpu", "memory", "cache", "expected"),
    [
        (True, 79 * GIB, 4 * MIB, GIB),  # An H100. NVIDIA's OpenCL does not report its 50 MB of L2.
        (True, 2 * GIB, 0, 256 * MIB),
        (False, 22 * GIB, 32 * MIB, 256 * MIB),
        (False, 512 * GIB, 384 * MIB, GIB),
        (False, 900 * MIB, 4 * MIB, 64 * MIB),
    ],
)
def test_buffers_pass_the_cache_and_fit_the_memory(is_gpu, memory, cache, expected):
    assert quick_opencl.memory_test_bytes(is_gpu, memory, memory // 4, cache) == expected


@pytest.mark.parametrize("speed", [5, 2e3, 4e5])
def test_samples_give_the_true_rate_whatever_the_speed_and_the_cost_of_a_launch(monkeypatch, speed):
    now = [0.0]
    monkeypatch.setattr(sampling.timeit, "default_timer", lambda: now[0])

    def work(repeats):
        now[0] += 50e-6 + repeats / speed

    assert sampling.rates(work, 3, 0.1) == pytest.approx([3 * speed] * 7, rel=0.001)
    assert now[0] < 2.1


def test_transfers_take_turns_and_pass_one_that_died(tmp_path):
    (tmp_path / "turn-0").mkdir()
    os.utime(tmp_path / "turn-0", (0, 0))
    events = []

    def transfer():
        with host_side.turn(str(tmp_path)):
            events.append("in")
            time.sleep(0.02)
            events.append("out")

    threads = [threading.Thread(target=transfer) for _ in range(8)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert events == ["in", "out"] * 8


def judge_samples(samples, **outcome):
    host = Host({}, [local.gpu()], local.wishes())
    report = {"metrics": dict(zip(OPENCL, itertools.repeat({"samples": samples})))}
    outcome = {"ending": "exited", "log": "", "data": {"0000:01:00.0": report}, **outcome}
    return quick.judge(host, quick.cases(host)[0], outcome)


def test_scattered_samples_give_a_warning_and_one_stray_does_not():
    assert judge_samples([100, 101, 99, 100, 100, 102, 40]).problems == []
    assert [problem["code"] for problem in judge_samples([100, 60, 99, 70, 100, 102, 40]).problems] == ["noisy-result"]


def test_figures_from_a_host_that_was_not_idle_are_invalid():
    results, (problem,) = judge_samples([100] * 7, disturbed="the host was not idle")
    assert {(result["valid"], result["reason"]) for result in results} == {(False, "the host was not idle")}
    assert problem["code"] == "benchmark-disturbed"
