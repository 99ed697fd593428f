"""Facts, wishes and the catalog in; steps with their reasons, or a refusal with its fix, out. No I/O."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..module_utils import lock
from ..module_utils.probes import processes
from ..module_utils.problems import ProblemError, error, errors_in, warning
from . import benchmark_plan, gpus
from . import catalog as catalogs
from .catalog import Catalog
from .gpus import Gpu
from .nvidia import planner as nvidia
from .plan import Facts, Problem, RolePlan, Wishes

INTENTS = ("facts", "provision", "bench", "remove")
# These protect other people's work, or leave nothing to carry out. Flags of their own serve the first three.
_FINAL = {
    "host-locked",
    "gpu-busy",
    "plan-exceeded",
    "packaged-driver",
    "driver-origin-unknown",
    "source-unsupported",
    "branch-unknown",
    "state-too-new",
}


@dataclass(frozen=True)
class Run:
    """What the planner needs to know about the run itself."""

    id: str = ""
    is_controller: bool = False
    is_named: bool = False
    reboot_confirmed: bool = False
    confirmed: Mapping[str, Any] | None = None


def plan(intent: str, facts: Facts, wishes: Wishes, run: Run, must_be_done: str | None = None) -> dict[str, Any]:
    """With `must_be_done`, this verifies that role's work: anything left for it to do is a failure."""
    catalog = catalogs.load(wishes["gpu_catalog"])
    found = [gpu for gpu in gpus.find(facts, catalog) if gpu["bus_id"] not in wishes["gpu_ignore"]]
    usable, problems = _usable(found, facts)
    if intent == "facts":
        return _outcome("ok", usable, None, [], problems + _unseen(facts))
    stack, stack_problems = _stack(intent, facts, usable, wishes)
    driver = _plan_driver(intent, stack, facts, usable, wishes, catalog)
    if intent == "remove":
        roles = [driver, benchmark_plan.plan_removal(facts, wishes)]
    elif is_measured(usable, stack, run):
        roles = [driver, benchmark_plan.plan(facts, usable, wishes)]
    else:
        roles = [driver, RolePlan(benchmark_plan.ROLE)]
    summary: dict[str, Any] = {
        "stack": stack,
        "version": driver.version,
        "module": driver.module,
        "reboot": "reboot" in driver.actions,
        "steps": [step for role in roles for step in role.steps],
        "downloads": [download for role in roles for download in role.downloads],
        "needs_root": any(role.needs_root for role in roles),
    }
    problems += stack_problems + [problem for role in roles for problem in role.problems]
    problems += _permission(summary, facts, wishes, run)
    if summary["reboot"]:
        obstacle = _reboot_obstacle(facts, wishes, run)
        allowed = wishes["gpu_reboot"] is True or run.reboot_confirmed
        driver.details["may_reboot"] = allowed and obstacle is None
        problems += [obstacle] if obstacle else []
    problems = [_overruled(problem, wishes) for problem in problems]
    left = [step["reason"] for step in summary["steps"] if step["role"] == must_be_done]
    if left:
        message = f"The change did not hold. Still to do: {'; '.join(left)}."
        unfinished = error("not-converged", message, "Run the command again. If this stays, read the full log.")
        return _outcome("failed", usable, summary, roles, (driver.faults if intent != "remove" else []) + [unfinished])
    if errors_in(problems):
        return _outcome("refused", usable, summary, roles, problems)
    if driver.faults and not driver.steps:
        return _outcome("failed", usable, summary, roles, problems + driver.faults)
    return _outcome("pending" if summary["steps"] else "ok", usable, summary, roles, problems)


def is_measured(found: list[Gpu], stack: str, run: Run) -> bool:
    """A host with no GPU and no stack is benchmarked only if it is this machine, or was named."""
    return bool(found) or stack != "none" or run.is_controller or run.is_named


def _outcome(
    status: str, found: list[Gpu], summary: dict[str, Any] | None, roles: list[RolePlan], problems: list[Problem]
) -> dict[str, Any]:
    return {
        "status": status,
        "gpus": found,
        "plan": summary,
        "problems": problems,
        "roles": [role.role for role in roles if role.steps],
        "details": {role.role: {**role.details, "actions": [step["action"] for step in role.steps]} for role in roles},
    }


def _usable(found: list[Gpu], facts: Facts) -> tuple[list[Gpu], list[Problem]]:
    """The GPUs that are this host's to drive."""
    if facts["container"]:  # Its sysfs shows all the machine's cards, whichever it was given.
        return [gpu for gpu in found if gpu["uuid"] or gpu["vendor"] != "nvidia"], []
    remarks = [
        warning(
            "gpu-passed-through",
            f"The {gpu['name']} at {gpu['bus_id']} is held by {gpu['driver']} for a virtual machine, and is left out.",
            "Add it to gpu_ignore to say that this is meant.",
        )
        for gpu in found
        if gpus.is_passed_through(gpu)
    ]
    return [gpu for gpu in found if not gpus.is_passed_through(gpu)], remarks


def _unseen(facts: Facts) -> list[Problem]:
    if facts["privilege"] != "none":
        return []
    message = "Without root, the GPUs' users, the signing keys and some boot files could not be seen."
    return [warning("facts-incomplete", message, "Add -b, and -K if sudo asks for a password.")]


def _stack(intent: str, facts: Facts, found: list[Gpu], wishes: Wishes) -> tuple[str, list[Problem]]:
    stack, vendors = wishes["gpu_stack"], {gpu["vendor"] for gpu in found}
    if intent == "remove":  # The cards may be gone already.
        present = facts["nvidia"]["install_method"] not in ("none", "unknown") or facts["nvidia"]["has_state"]
        return ("nvidia" if present and not facts["container"] else "none"), []
    if stack == "auto":
        stack = "nvidia" if "nvidia" in vendors else "rocm" if "amd" in vendors else "none"
    problems = []
    if facts["devices"] == "unknown" and wishes["gpu_stack"] != "none":
        problems.append(error("pci-unknown", "The PCI bus could not be read.", "Mount sysfs on /sys."))
    elif stack == "nvidia" and "nvidia" not in vendors:
        message = "gpu_stack is nvidia, but the host has no NVIDIA GPU to drive."
        problems.append(
            error("no-gpu", message, "Check that `lspci -d 10de:` lists the card, or set gpu_stack to auto.")
        )
    if intent == "provision" and stack in ("rocm", "bitfusion"):
        fix = "Set gpu_stack to none to benchmark the host with the driver that it has."
        problems.append(error("stack-unsupported", f"The host's stack is {stack}, which no role installs.", fix))
    if intent == "provision" and wishes["gpu_containers"] is True:
        message = "gpu_containers is true, and no role installs Docker."
        problems.append(error("containers-unsupported", message, "Leave gpu_containers out."))
    return stack, problems


def _plan_driver(
    intent: str, stack: str, facts: Facts, found: list[Gpu], wishes: Wishes, catalog: Catalog
) -> nvidia.DriverPlan:
    planner = nvidia.Planner(facts, [gpu for gpu in found if gpu["vendor"] == "nvidia"], wishes, catalog)
    if stack != "nvidia":
        return planner.leave_alone() if intent == "provision" else nvidia.DriverPlan(nvidia.ROLE)
    if facts["nvidia"]["state_too_new"] and intent != "bench":
        problem = error("state-too-new", "A newer bench-site has changed this host's driver.", "Update bench-site.")
        return nvidia.DriverPlan(nvidia.ROLE, problems=[problem])
    try:
        if intent == "remove":
            return planner.remove()
        if intent == "provision" and not facts["container"]:
            return planner.provision()
    except ProblemError as refusal:
        return nvidia.DriverPlan(nvidia.ROLE, problems=[refusal.problem])
    if intent == "bench" and wishes["benchmark_device"] == "cpu":
        return planner.plan
    driver = planner.look()
    wish = wishes["nvidia_driver_version"]
    if intent == "provision" and wish != "auto" and not f"{driver.version}.".startswith(f"{wish}."):
        message = f"This host is a {facts['container']} container, which uses its machine's driver, {driver.version}."
        driver.problems.append(error("in-container", message, "Provision the machine around it."))
    return driver


def _permission(summary: dict[str, Any], facts: Facts, wishes: Wishes, run: Run) -> list[Problem]:
    """Whether this run may carry the steps out."""
    if not summary["steps"]:
        return []
    problems = []
    if facts["lock"] and facts["lock"]["id"] != run.id and not wishes["gpu_take_lock"]:
        problems.append(lock.refusal(facts["lock"]).problem)
    if summary["needs_root"] and facts["privilege"] == "none":
        message = "This plan was made without root, so the GPUs' users and the signing keys were not seen."
        problems.append(
            warning("not-root", message, "It is made again as root before any change. To see that, add -bK.")
        )
    if run.confirmed is not None and (excess := _beyond(summary, run.confirmed)):
        message = f"The host has changed since its plan was confirmed. It now also needs this: {excess}."
        problems.append(error("plan-exceeded", message, "Run the command again, and confirm the new plan."))
    return problems


def _beyond(summary: dict[str, Any], confirmed: Mapping[str, Any]) -> str | None:
    agreed = {(step["role"], step["action"]) for step in confirmed["steps"]}
    for step in summary["steps"]:
        other_driver = any(summary[name] != confirmed[name] for name in ("version", "module"))
        if (step["role"], step["action"]) not in agreed or (step["action"] == "switch" and other_driver):
            return str(step["reason"])
    return None


def _reboot_obstacle(facts: Facts, wishes: Wishes, run: Run) -> Problem | None:
    users = [] if facts["gpu_users"] == "unknown" else facts["gpu_users"]
    work = [user for user in users if user["kind"] in ("compute", "container")] + facts["workloads"]
    fix = "Reboot it when that suits you, then run the same command again."
    if run.is_controller:
        cause = "it is the machine that runs this command"
    elif wishes["gpu_reboot"] is False:
        cause = "reboots are turned off"
    elif wishes["gpu_interrupt_work"] or not (work or facts["desktop"]["sessions"]):
        return None
    else:
        sessions = [f"the desktop session of {user}" for user in facts["desktop"]["sessions"]]
        cause = "that would end " + (", ".join(sessions) or processes.describe(work))
        fix += " --interrupt-work (gpu_interrupt_work: true) reboots it regardless."
    return warning("reboot-by-hand", f"The host needs a reboot, and will not be rebooted: {cause}.", fix)


def _overruled(problem: Problem, wishes: Wishes) -> Problem:
    if problem["code"] in wishes["gpu_overrule"] and problem["code"] not in _FINAL:
        return {**problem, "severity": "warning", "message": f"Overruled: {problem['message']}"}
    return problem
