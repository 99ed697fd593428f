from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.problems import error, errors_in, summary
from ..plugin_utils.secrets import redact


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        record = dict(self._task.args)
        if "failure" in record:
            record.update(_from_failure(record.pop("failure"), record.get("problems")))
        problems = record.get("problems") or []
        result: dict[str, Any] = {"changed": False, "bench_site": record}
        if errors_in(problems):
            result.update(failed=True, msg=summary(errors_in(problems)))
        elif problems:
            result["warnings"] = [summary([problem]) for problem in problems]
        return result


def _from_failure(failed: Mapping[str, Any], given: list[dict[str, str]] | None) -> dict[str, Any]:
    failed = next(
        (item for item in failed.get("results") or [] if isinstance(item, Mapping) and item.get("failed")), failed
    )
    own = failed.get("bench_site") or {}
    if own.get("problems"):
        return {name: own[name] for name in ("status", "problems") if name in own}
    given = given or [error("task-failed", "A task failed.", "Read the full log.")]
    return {"problems": [{**problem, "message": f"{problem['message']} {_cause(failed)}"} for problem in given]}


def _cause(failed: Mapping[str, Any]) -> str:
    """The package managers put their reason in different places."""
    reasons = (
        re.findall(r"(?m)^E: .*$", failed.get("stderr") or "") or failed.get("failures") or [failed.get("msg", "")]
    )
    return redact(" ".join(" ".join(map(str, reasons)).split()))[:500]
