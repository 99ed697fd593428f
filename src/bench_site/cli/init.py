"""`bench-site init`: write an inventory of just the given hosts."""

import argparse
import ipaddress
import os
import re
import shlex
from itertools import count
from typing import Any

import yaml

from ..errors import EXIT_OK, BadInput, print_document
from ..inventory import embedded, sources
from ..paths import create_file, make_folder
from . import terminal

_HEADER = """\
# Hosts for bench-site: an ordinary Ansible inventory. Set variables under a host, and quote versions:
#   nvidia_driver_version: "580"
"""
_NAME = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{0,251}[A-Za-z0-9_])?")
_USER = re.compile(r"\w[\w.@$\\-]*")
_TARGET = re.compile(r"(?:(?P<user>.*)@)?(?:\[(?P<address>[^]]*)\]|(?P<name>[^:]*))(?::(?P<port>[^:]*))?")
_FORM = "Write [USER@]HOST[:PORT]. HOST is an address, or a name of letters, digits, dots, dashes and underscores."


def run(options: argparse.Namespace) -> int:
    hosts = _hosts(options)
    path = _path(options.inventory)
    text = _HEADER + yaml.safe_dump({"all": {"hosts": hosts}}, sort_keys=False).replace(": {}\n", ":\n")
    copy = None if options.check else _write(path, text, replace=options.force)

    if options.json:
        listed = {name: {"variables": variables} for name, variables in hosts.items()}
        print_document({"inventory": os.path.abspath(path), "written": not options.check, "hosts": listed})
    elif options.check:
        print(text, end="")
    else:
        kept = f" The old one is now {copy}." if copy else ""
        terminal.write(terminal.output(), f"Wrote {path}, with {terminal.some(list(hosts))}.{kept}")
        option = "" if _is_picked_up(path) else f" -i {shlex.quote(path)}"
        terminal.write(terminal.output(), f"Next: `bench-site plan{option}` shows what would change.")
    return EXIT_OK


def _hosts(options: argparse.Namespace) -> dict[str, dict[str, Any]]:
    entries = [_remote(target, options) for word in options.hosts for target in word.split(",") if target]
    if options.local:
        entries.append((_checked_name(options.local), sources.local_variables()))
    if not entries:
        raise BadInput("usage", "No host is given.", "Run `bench-site init HOST...` or `bench-site init --local NAME`.")
    hosts: dict[str, dict[str, Any]] = {}
    for name, variables in entries:
        if hosts.setdefault(name, variables) != variables:
            fix = "Give each an alias of its own in ~/.ssh/config, and use those."
            raise BadInput("bad-host", f"{name} is given twice, with different users or ports.", fix)
    return hosts


def _remote(target: str, options: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    login, at, address = target.rpartition("@")
    parts = _TARGET.fullmatch(f"{login}{at}[{address}]" if _is_ipv6(address) else target)
    if ":" in login:
        raise BadInput("bad-host", f"A password is given for {address}.", "Leave it out, and use -k when you run.")
    if parts is None or (parts["address"] is not None and not _is_ipv6(parts["address"])):
        raise BadInput("bad-host", f"{target!r} is not a host.", _FORM)
    name = parts["address"] or _checked_name(parts["name"])
    user = options.user if parts["user"] is None else parts["user"]
    port = parts["port"]

    variables: dict[str, Any] = {}
    if user is not None:
        if not _USER.fullmatch(user):
            raise BadInput("bad-host", f"{user!r} is not a user name.", _FORM)
        variables["ansible_user"] = user
    if port is not None:
        if not re.fullmatch("[0-9]{1,5}", port) or not 0 < int(port) < 65536:
            raise BadInput("bad-host", f"The port of {name}, {port!r}, is not a number from 1 to 65535.", _FORM)
        variables["ansible_port"] = int(port)
    if options.private_key:
        variables["ansible_ssh_private_key_file"] = os.path.abspath(os.path.expanduser(options.private_key))
    if name == sources.THIS_MACHINE and not variables:
        return name, sources.local_variables()
    return name, variables


def _is_ipv6(text: str) -> bool:
    try:
        return ipaddress.IPv6Address(text).scope_id is None
    except ValueError:
        return False


def _checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise BadInput("bad-host", f"{name!r} is not a host name.", _FORM)
    if name in ("all", "ungrouped"):
        raise BadInput("bad-host", f"{name} is the name of one of Ansible's own groups.", "Choose another name.")
    return name


def _path(given: list[str]) -> str:
    path = os.path.expanduser(given[0]) if given else sources.DEFAULT_FILE
    if len(given) > 1 or not path.endswith((".yml", ".yaml")):
        raise BadInput("usage", "init writes one YAML file.", "Give one -i, with a name that ends in .yml.")
    return path


def _write(path: str, text: str, *, replace: bool) -> str | None:
    """Returns the name under which an earlier file was kept."""
    copy = None
    try:
        make_folder(os.path.dirname(os.path.abspath(path)), 0o777)
        if replace and os.path.isfile(path):
            copy = next(name for number in count(1) if not os.path.lexists(name := f"{path}.{number}.bak"))
            os.rename(path, copy)
        if os.path.lexists(path):
            fix = "Add the hosts to it with an editor, write another file with -i, or replace it with --force."
            raise BadInput("inventory-exists", f"{path} is there already.", fix)
        with open(create_file(path, 0o666), "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror}."
        raise BadInput("cannot-write", message, "Run this in a folder of your own, or give -i PATH.") from None
    return copy


def _is_picked_up(path: str) -> bool:
    try:
        embedded.start()
    except BadInput:
        return False
    return os.path.abspath(path) in map(os.path.abspath, sources.configured() or [sources.DEFAULT_FILE])
