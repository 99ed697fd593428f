"""The one shape in which anything wrong reaches a user: a code, the cause and the fix."""

from __future__ import absolute_import, division, print_function


def error(code, message, fix):
    # type: (str, str, str) -> dict[str, str]
    return {"code": code, "severity": "error", "message": message, "fix": fix}


def warning(code, message, fix):
    # type: (str, str, str) -> dict[str, str]
    return {"code": code, "severity": "warning", "message": message, "fix": fix}


def errors_in(problems):
    # type: (list[dict[str, str]]) -> list[dict[str, str]]
    return [problem for problem in problems if problem["severity"] == "error"]


def summary(problems):
    # type: (list[dict[str, str]]) -> str
    """The problems as one text, for the `msg` of a failed task."""
    return "\n".join("%(message)s Fix: %(fix)s [%(code)s]" % problem for problem in problems)


def failure(problems, status="failed"):
    # type: (list[dict[str, str]], str) -> dict[str, object]
    """The result of a failed task: `module.fail_json(**failure([...]))`, or an action's return value."""
    return {"failed": True, "msg": summary(problems), "bench_site": {"status": status, "problems": problems}}


class ProblemError(Exception):
    """Stops the work in hand with a problem that the user can act on."""

    def __init__(self, code, message, fix):
        # type: (str, str, str) -> None
        Exception.__init__(self, message)
        self.problem = error(code, message, fix)
