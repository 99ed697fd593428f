"""Parse the inventory, and name the file and the cause if any of it is lost on the way."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import BadInput
from . import embedded
from .sources import Sources

_YAML_SUFFIXES = (".yml", ".yaml", ".json")
_GROUP_KEYS = ("hosts", "vars", "children")
_VAULT_FIX = "Give the right vault password, with --ask-vault-pass, --vault-password-file or --vault-id."


def parse(loader: Any, sources: Sources) -> tuple[Any, list[str]]:
    """Ansible's InventoryManager, and its warnings."""
    from ansible.errors import AnsibleError
    from ansible.inventory.manager import InventoryManager

    with embedded.captured() as output:
        try:
            inventory = InventoryManager(loader=loader, sources=sources.usable)
        except AnsibleError as error:
            raise unreadable(sources, _cause(error, output.warnings())) from None
        for file in {str(host.vars.get("inventory_file")) for host in inventory.hosts.values()} | set(sources.usable):
            if file.endswith(_YAML_SUFFIXES) and (lost := _lost_in_yaml(loader, file)):
                raise unreadable(sources, f"{file}: {lost}")
    for name in [*inventory.hosts, *inventory.groups]:
        if not name.isprintable() or " " in name:
            raise unreadable(sources, f"{', '.join(sources.given)}: the name {str(name)!a} has a blank in it.")
    return inventory, [sources.in_users_terms(warning) for warning in output.warnings()]


def unreadable(sources: Sources, cause: str) -> BadInput:
    about_vault = re.search("vault secret|decrypt", cause, re.IGNORECASE)
    fix = _VAULT_FIX if about_vault else "Correct the file. `bench-site init HOST...` writes a valid inventory."
    return BadInput("bad-inventory", f"Cannot read the inventory: {sources.in_users_terms(cause)}", fix)


def _cause(error: Exception, warnings: list[str]) -> str:
    """Each of Ansible's plugins tries the file in turn. The complaint to show is that of the one it was written for."""
    failed = re.search(r"failed to parse inventory source (.+)", str(error))
    if not failed:
        return embedded.describe(error)
    source = failed[1]
    if source.lower().endswith(_YAML_SUFFIXES) and not source.endswith(_YAML_SUFFIXES):
        return f"{source}: Ansible reads a file as YAML only if its extension is in lower case. Rename it."
    complaints = {}
    for warning in warnings:
        if found := re.match(
            r"Failed to parse inventory with '(.+?)' plugin: (?:Failed to parse inventory: )?", warning
        ):
            complaints[found[1].split(".")[-1]] = warning[found.end() :]
    text = _text_of(source)
    if text.startswith("#!"):
        likely = ["script"]
    elif source.endswith(_YAML_SUFFIXES) or re.search(r"^(---|\w+:)\s*$|\A\$ANSIBLE_VAULT", text, re.MULTILINE):
        likely = ["yaml", "ini"] if "no root 'plugin' key" in complaints.get("auto", "") else ["auto", "yaml", "ini"]
    else:
        likely = ["ini"]
        for number, line in enumerate(text.splitlines(), 1):
            if line.lstrip().startswith("[") and "]" not in line:
                return f"{source}, line {number}: the group's closing ] is missing."
    if re.search("(List|Sequence|list)'>", complaints.get("yaml", "")):
        return f"{source}: a list stands where a mapping must. Write `name:`, not `- name`."
    plugin = next((name for name in [*likely, *complaints] if name in complaints), None)
    return f"{source}: {complaints[plugin] if plugin else 'no inventory plugin takes this file.'}"


def _text_of(source: str) -> str:
    try:
        return Path(source).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _lost_in_yaml(loader: Any, file: str) -> str | None:
    from ansible.errors import AnsibleError

    try:
        groups = loader.load_from_file(file)
    except AnsibleError:
        return None  # It was read as something other than YAML.
    if not isinstance(groups, Mapping) or "plugin" in groups:
        return None
    return _stray_key({name: group for name, group in groups.items() if not str(name).startswith(("x-", "_", "."))})


def _stray_key(groups: Mapping[Any, Any]) -> str | None:
    """Ansible skips these, so a host without `hosts:` above it would be left out of a run that succeeds."""
    for name, group in groups.items():
        if group is None:
            continue
        if not isinstance(group, Mapping):
            return f"the group {name} must be a mapping, with hosts, vars or children."
        for key in group:
            if key not in _GROUP_KEYS:
                near = difflib.get_close_matches(str(key).lower(), _GROUP_KEYS, 1, 0.8)
                hint = f"Did you mean {near[0]}?" if near else "Is it indented under one of them?"
                return f"the group {name} has the key {key}, but a group has only hosts, vars and children. {hint}"
        if isinstance(group.get("children"), Mapping) and (stray := _stray_key(group["children"])):
            return stray
    return None
