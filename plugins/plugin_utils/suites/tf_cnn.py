"""The suite `tf_cnn`: TensorFlow's tf_cnn_benchmarks.py, believed only with proof of its device."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ...module_utils.problems import error
from ..plan import Problem
from ..secrets import redact
from . import tf_cnn_log
from .base import Case, Fault, Host, Outcome, Verdict, interruption, last_error, result
from .tf_cnn_options import BATCH_SIZES

_CPU_BATCH_SIZE = 8
_SMALL_GPU_MIB = 10 * 1024
_INSTALL_SECONDS = 3600


@dataclass(frozen=True)
class Settings:
    model: str
    precision: str
    batch_size: int
    batches: int
    gpus: list[dict[str, Any]]


def settings(host: Host) -> Settings:
    model, gpus = host.wishes["benchmark_tf_cnn_model"], host.training_gpus
    batch_size, batches = host.wishes["benchmark_tf_cnn_batch_size"], host.wishes["benchmark_tf_cnn_batches"]
    if batch_size == "auto":
        roomy = all(isinstance(gpu.get("memory_mib"), int) and gpu["memory_mib"] >= _SMALL_GPU_MIB for gpu in gpus)
        batch_size = BATCH_SIZES[model] // (1 if roomy else 2) if gpus else _CPU_BATCH_SIZE
    if batches == "auto":
        batches = 100 if gpus else 10
    return Settings(model, host.wishes["benchmark_tf_cnn_precision"], batch_size, batches, gpus)


def _as_login_user(host: Host, **case: Any) -> Case:
    return {"folder": host.details["tf_cnn"]["folder"], "uid": host.fact("user", "uid"), **case}


def preparation(host: Host, actions: set[str], source_sha256: str | None) -> list[Case]:
    """The cases that carry out the plan's steps."""
    details = host.details["tf_cnn"]
    found = []
    if "install-tf-cnn" in actions:
        source = {"wanted": details["source"], "archive": details["archive"], "sha256": source_sha256}
        found.append(_as_login_user(host, name="tf_cnn_benchmarks", kind="tf_source", timeout=300, **source))
    if "install-tensorflow" in actions:
        venv = {"wanted": details["venv"], "timeout": _INSTALL_SECONDS}
        found.append(_as_login_user(host, name="TensorFlow", kind="tf_venv", **venv))
    return found


def preparation_problems(outcome: Outcome) -> list[Problem]:
    if outcome["rc"] == 0:
        return []
    said = f": {redact(last_error(outcome['log']))}." if outcome["log"].strip() else "."
    if problem := (outcome["data"] or {}).get("problem"):
        return [{**problem, "message": problem["message"] + said}]
    fault = interruption(outcome, "Set benchmark_pip_index to a nearer mirror.") or Fault(
        "tf-install-failed", "failed", "Read the log."
    )
    return [error(fault.code, f"Installing {outcome['name']}: {fault.reason}{said}", fault.fix)]


def cases(host: Host) -> list[Case]:
    chosen = settings(host)
    args = [
        f"--model={chosen.model}",
        f"--batch_size={chosen.batch_size}",
        f"--num_batches={chosen.batches}",
        f"--use_fp16={chosen.precision == 'fp16'}",
        f"--num_gpus={len(chosen.gpus) or 1}",
        "--variable_update=parameter_server",
        "--display_every=1",  # So that the loss of every step is seen.
    ]
    if chosen.gpus:
        args.append("--allow_growth=True")  # Without it, cuDNN finds no memory left to start in on GeForce cards.
    else:
        args += ["--device=cpu", "--data_format=NHWC", "--local_parameter_device=cpu", "--num_warmup_batches=2"]
    timeout = host.wishes["benchmark_tf_cnn_timeout"]
    return [
        _as_login_user(
            host, name="tf_cnn", kind="tf_cnn", timeout=timeout, gpus=chosen.gpus, args=args, env=_visible(chosen.gpus)
        )
    ]


def _visible(gpus: list[dict[str, Any]]) -> dict[str, str]:
    """The GPUs are the first on the bus, so their numbers serve where the driver gave no UUID."""
    names = [gpu["uuid"] if str(gpu.get("uuid")).startswith("GPU-") else str(i) for i, gpu in enumerate(gpus)]
    return {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": ",".join(names) or "-1"}


def judge(host: Host, case: Case, outcome: Outcome) -> Verdict:
    chosen, data = settings(host), outcome["data"] or {}
    log = tf_cnn_log.parse(outcome["log"].splitlines())
    unproven = _device_fault(chosen, log)
    fault = _fault(chosen, outcome, log, unproven)
    proven_device = "gpu" if chosen.gpus else "cpu"
    measured = result(
        "tf_cnn",
        "throughput",
        "images/s",
        fault,
        model=chosen.model,
        precision=chosen.precision,
        batch_size=chosen.batch_size,
        gpu_count=len(chosen.gpus),
        params={"mode": "training"},
        device="unknown" if unproven else proven_device,
        gpu=chosen.gpus[0]["bus_id"] if len(chosen.gpus) == 1 and not unproven else None,
        value=log.total,
        samples=[] if log.total is None else [log.total],
        context={
            **host.context(chosen.gpus),
            "tensorflow": log.header.get("TensorFlow"),
            "args": case["args"],
            "seconds": outcome["seconds"],
            **{key: data.get(key) for key in ("python", "packages", "source_sha256")},
        },
        log=outcome["log"],
    )
    problems = [error(fault.code, f"tf_cnn {chosen.model}: {fault.reason}.", fault.fix)] if fault else []
    return Verdict([measured], problems)


def _fault(chosen: Settings, outcome: Outcome, log: tf_cnn_log.Log, unproven: Fault | None) -> Fault | None:
    """The first cause, not its consequences."""
    data = outcome["data"] or {}
    if interrupted := interruption(outcome, "Raise benchmark_tf_cnn_timeout, or lower benchmark_tf_cnn_batches."):
        return interrupted
    if problem := data.get("problem"):
        return Fault(problem["code"], problem["message"].rstrip("."), problem["fix"])
    if unproven and log.devices:  # Before its header, it has not looked for a device.
        return unproven
    fault = log.fault
    smaller = f"Set benchmark_tf_cnn_batch_size to {max(chosen.batch_size // 2, 1)}, or choose a smaller model."
    if fault and fault.code == "out-of-memory":
        return Fault(fault.code, f"out of memory at batch size {chosen.batch_size}", smaller)
    if data.get("exit") == "SIGKILL":
        return Fault("out-of-memory", "it was killed, most likely because the host ran out of memory", smaller)
    if data.get("rc") != 0 and (fault is None or (fault.code == "no-total" and not log.error)):
        how = data.get("exit", "an error")
        return Fault("benchmark-crashed", f"it ended with {how}: {last_error(outcome['log'])}", "Read the log.")
    return fault or unproven or _case_fault(chosen, log)


def _case_fault(chosen: Settings, log: tf_cnn_log.Log) -> Fault | None:
    ran = (log.header.get("Model"), log.batch_size, log.mode)
    if ran == (chosen.model, chosen.batch_size, "training"):
        return None
    reason = "it ran {} at batch size {} in {} mode, which is not what was asked".format(*ran)
    return Fault("tf-other-case", reason, "Check benchmark_tf_cnn_source.")


def _address(bus_id: str) -> tuple[int, ...]:
    return tuple(int(part, 16) for part in re.findall(r"[0-9a-fA-F]+", bus_id))


def _device_fault(chosen: Settings, log: tf_cnn_log.Log) -> Fault | None:
    if not chosen.gpus:
        reason = "TensorFlow opened a GPU in a run that was meant for the CPU"
        return Fault("tf-wrong-device", reason, "Use a build that heeds CUDA_VISIBLE_DEVICES.") if log.gpus else None
    opened = {_address(gpu.bus_id) for number, gpu in log.gpus.items() if number < len(chosen.gpus)}
    missing = [gpu["bus_id"] for gpu in chosen.gpus if _address(gpu["bus_id"]) not in opened]
    if not missing:
        return None
    reason = f"TensorFlow did not open the GPU at {', '.join(missing)}, so this is no GPU figure"
    fix = (
        "The log names any CUDA library that failed to load. Choose a benchmark_tf_version that fits the card and "
        "the driver, or set benchmark_device to cpu."
    )
    return Fault("gpu-not-used", reason, fix)
