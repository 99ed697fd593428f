"""Exit codes, and the errors that end a command as a whole. Runs on Python 3.6, for the launcher."""

import sys

SCHEMA = 1
"""Version of the `--json` document."""

EXIT_OK = 0
EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_REFUSED = 3
EXIT_WORK_REMAINS = 4


class CommandError(Exception):
    """The command cannot go on, for a reason that is not about one host."""

    exit_code = EXIT_FAILED

    def __init__(self, code: str, message: str, fix: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.fix = fix

    def report(self, as_json: bool) -> int:
        """Tell the user, and return the exit code."""
        text = f"Error: {self.message}\nFix: {self.fix}"
        print("".join(char if char.isprintable() or char == "\n" else "?" for char in text), file=sys.stderr)
        if as_json:
            print_document({"error": {"code": self.code, "message": self.message, "fix": self.fix}})
        return self.exit_code


class BadInput(CommandError):
    """Bad usage or input. No host was changed."""

    exit_code = EXIT_BAD_INPUT


def print_document(content: "dict[str, object]") -> None:
    """Write the one document that standard output holds under `--json`."""
    import json

    print(json.dumps({"schema": SCHEMA, **content}, indent=2), flush=True)
