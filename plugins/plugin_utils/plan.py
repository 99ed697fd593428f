"""What one role would do on one host."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

Facts = dict[str, Any]
Wishes = dict[str, Any]
Problem = dict[str, str]


@dataclass
class RolePlan:
    role: str
    steps: list[dict[str, str]] = field(default_factory=list)
    downloads: list[dict[str, Any]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """An error here refuses the host, unless the user overrules its code."""
    needs_root: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """What the role's tasks need to carry the steps out. They read it as `gpu_plan.details.<role>`."""

    def step(self, action: str, reason: str) -> None:
        """`action` is a stable name, which consent and the role's conditions go by; `reason` is for people."""
        self.steps.append({"role": self.role, "action": action, "reason": reason})

    def download(self, name: str, size_mb: int | None) -> None:
        """`size_mb` is an estimate for the confirmation, or None."""
        self.downloads.append({"role": self.role, "name": name, "size_mb": size_mb})
