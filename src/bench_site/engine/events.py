"""Read what one runner event says about a host."""

import math
import time
from collections.abc import Mapping
from typing import Any

from bench_site_gpu.module_utils.problems import errors_in

from ..hosts import Host
from ..redaction import Redactor
from .diagnoses import diagnose
from .process import Event

_WITH_RECORD = ("runner_on_ok", "runner_on_failed", "runner_item_on_ok", "runner_item_on_failed")


def apply(host: Host, event: Event, redactor: Redactor) -> list[dict[str, Any]]:
    """Update `host`, and return the benchmark results that the event carries."""
    kind, data, attempt = event.get("event"), event["event_data"], host.attempt
    result = data.get("res") or {}
    task = str(data.get("task") or "").split(" : ")[-1]
    task = "Check the variables" if task.startswith("Validating arguments against") else task
    record = redactor.record(_finite(result.get("bench_site") or {})) if kind in _WITH_RECORD else {}

    if kind == "runner_on_start":
        attempt.stopped = False
        if task != attempt.task:
            attempt.task, attempt.since = task, time.monotonic()
    elif kind == "runner_on_ok":
        attempt.lost = False
    elif kind == "runner_on_unreachable":
        attempt.stopped = attempt.lost = True
        attempt.unexplained = diagnose(task, _words(result, redactor), unreachable=True)
    elif kind == "runner_on_failed" and not data.get("ignore_errors"):
        # Also where a rescue section carries on, and Ansible then counts the host as a success.
        attempt.stopped, host.status = True, "failed"
        records = [record, *(item.get("bench_site") or {} for item in _items(result))]
        if not any(errors_in(each.get("problems", [])) for each in records) and not attempt.unexplained:
            attempt.unexplained = diagnose(task, _words(result, redactor), unreachable=False)

    host.absorb(record)
    return list(record.get("results", []))


def _items(result: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The rounds of a loop."""
    items = result.get("results")
    return [item for item in items if isinstance(item, Mapping)] if isinstance(items, list) else []


def _words(result: Mapping[str, Any], redactor: Redactor) -> dict[str, str]:
    """What a failed task said. Secrets go first, since a cut through one would hide it from the redactor."""
    result = next((item for item in _items(result) if item.get("failed") or item.get("unreachable")), result)
    keys = ("msg", "censored", "stderr", "module_stderr", "module_stdout")
    return {key: redactor.text(str(result[key])).strip() for key in keys if result.get(key)}


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
