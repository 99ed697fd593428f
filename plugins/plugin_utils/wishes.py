"""Read every variable of ours for one host, in one normal form."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable
from typing import Any

from ..module_utils.problems import warning
from . import benchmark_plan, catalog
from .nvidia import options as nvidia_options
from .options import Option, auto_or, boolean, choice, count, list_of, mapping, text
from .plan import Problem, Wishes


def _bus_id(given: Any) -> str:
    found = re.fullmatch(
        r"(?:[0-9a-f]{0,4}([0-9a-f]{4}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])", str(given).strip().lower()
    )
    if not found:
        raise ValueError('a list of quoted PCI addresses, such as "0000:01:00.0"')
    return f"{found[1] or '0000'}:{found[2]}"


COMMON = [
    Option(
        "gpu_stack",
        choice("auto", "nvidia", "rocm", "bitfusion", "none"),
        "auto",
        "`nvidia`, or `none` to leave drivers alone. `auto` goes by the cards. `rocm` and `bitfusion` are refused.",
    ),
    Option("gpu_containers", auto_or(boolean), "auto", "`true` is refused, since no role installs Docker."),
    Option(
        "gpu_ignore", list_of(_bus_id), [], "PCI addresses of cards that the driver need not run, and benchmarks skip."
    ),
    Option(
        "gpu_reboot",
        auto_or(boolean),
        "auto",
        "Whether the host may be rebooted. `auto` is true only after the `bench-site` command's confirmation.",
    ),
    Option("gpu_reboot_timeout", count, 1800, "Seconds to wait for a host to come back."),
    Option("gpu_probe_timeout", count, 60, "Seconds to wait for nvidia-smi, and for CUDA, to answer."),
    Option(
        "gpu_interrupt_work",
        boolean,
        False,
        "Allow a reboot that ends jobs, containers, virtual machines or a desktop session.",
    ),
    Option("gpu_take_lock", boolean, False, "Take over the host's lock from a run that died."),
    Option("gpu_overrule", list_of(text), [], "Codes of refusals to treat as warnings."),
    Option("gpu_catalog", mapping, {}, "Entries to lay over the shipped catalog of GPUs and drivers."),
]
BY_ROLE = {"nvidia_driver": nvidia_options.OPTIONS, "benchmark": benchmark_plan.OPTIONS}
ALL = COMMON + [option for options in BY_ROLE.values() for option in options]
_PASSED_BY_THE_COMMAND = ["gpu_benchmark_hosts", "gpu_confirmed", "gpu_intent", "gpu_reboot_confirmed", "gpu_run"]


def read(look_up: Callable[[str], Any]) -> Wishes:
    """`look_up` returns a variable's value, or None where it is not set. Raises ProblemError."""
    wishes = {option.name: option.value(look_up(option.name)) for option in ALL}
    nvidia_options.resolve(wishes, catalog.load(wishes["gpu_catalog"]))
    return wishes


def misspellings(names: Iterable[str]) -> list[Problem]:
    """Warnings only: other roles' variables may begin as ours do."""
    known = [option.name for option in ALL] + _PASSED_BY_THE_COMMAND
    problems = []
    for name in sorted(name for name in names if name.startswith(("gpu", "nv", "bench")) and name not in known):
        for meant in difflib.get_close_matches(name, known, 1, 0.88):
            message = f"{name} is not a variable of bench-site's, and has no effect."
            problems.append(warning("unknown-variable", message, f"Did you mean {meant}?"))
    return problems


def probe_args(wishes: Wishes) -> dict[str, Any]:
    """The arguments of gpu_facts. Facts that were read with the same ones can be planned from again."""
    return {
        "signing_key": wishes["nvidia_driver_signing_key"],
        "signing_certificate": wishes["nvidia_driver_signing_certificate"],
        "timeout": wishes["gpu_probe_timeout"],
        "benchmark": benchmark_plan.probe_args(wishes),
    }
