"""Apply `--limit`. A name that matches nothing is bad input, wherever in the pattern it stands."""

import difflib
import re
import shlex
from pathlib import Path
from typing import Any

from ..errors import BadInput
from . import embedded


def terms_of(limit: str) -> list[str]:
    """The pattern's parts, with each @FILE replaced by its lines."""
    from ansible.inventory.manager import split_host_pattern

    terms = []
    for term in map(str, split_host_pattern(limit)):
        terms += _lines_of(term[1:]) if term.startswith("@") else [term]
    if not terms:
        raise BadInput("bad-limit", f"--limit {limit} names no host.", "Name hosts or groups, or leave --limit out.")
    return terms


def select(inventory: Any, terms: list[str], *, has_inventory: bool) -> list[str]:
    from ansible.errors import AnsibleError

    known = set(inventory.hosts)
    with embedded.captured():
        for term in terms:
            name = term.lstrip("!&")
            try:
                matches = {host.name for host in inventory.get_hosts(name)} if name else set()
            except AnsibleError:
                matches = set()
            if not matches & known and name not in inventory.groups:
                raise _unknown(name or term, [*known, *inventory.groups], has_inventory)
        hosts = [str(host.name) for host in inventory.get_hosts(terms)]
    if not hosts:
        raise BadInput("no-hosts", f"--limit {','.join(terms)} leaves no host.", "Choose a pattern that has hosts.")
    return hosts


def _lines_of(path: str) -> list[str]:
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8")
        raise BadInput("bad-limit", f"Cannot read the hosts in {path}: {cause}.", "Give a file of names.") from None
    return [line.strip() for line in lines if line.strip()]


def _unknown(name: str, known: list[str], has_inventory: bool) -> BadInput:
    by_lower_case = {str(other).lower(): str(other) for other in known if other not in ("all", "ungrouped")}
    near = [by_lower_case[other] for other in difflib.get_close_matches(name.lower(), by_lower_case, 3, 0.5)]
    word = shlex.quote(name) if re.fullmatch(r"[\w.-]+", name) else "HOST"
    if not has_inventory:
        return BadInput(
            "unknown-host",
            f"--limit names {name}, but there is no inventory.",
            f"Run `bench-site init {word}`, or `bench-site init --local {word}` if it is this machine; or give -i.",
        )
    fix = f"Did you mean {' or '.join(near)}?" if near else f"Add it there; `bench-site init {word}` writes a new one."
    return BadInput("unknown-host", f"--limit names {name}, which is no host or group of the inventory.", fix)
