"""`bench-site history`: stored results. It contacts no host."""

import argparse
import difflib
import sys
from collections import defaultdict
from contextlib import closing
from datetime import datetime
from itertools import groupby
from typing import Any

from ..errors import EXIT_OK, BadInput, print_document
from ..paths import state_dir
from ..store import Store
from . import summary, terminal


def run(options: argparse.Namespace) -> int:
    with closing(Store(state_dir(options.state_dir), writable=False)) as store:
        if options.log:
            _show_log(store, options)
        else:
            _list(store, options)
    return EXIT_OK


def _list(store: Store, options: argparse.Namespace) -> None:
    hosts = None if options.limit is None else _hosts(store, options)
    run_id = _run_id(store, options.run) if options.run else None
    results = store.results(hosts, options.suites or None, run_id, options.last and options.last + 1)
    more = bool(options.last) and len(results) > options.last
    results = results[1:] if more else results
    if options.json:
        print_document({"run_id": run_id, "hosts": _by_host(results), "more": more})
        return
    if not results:
        terminal.say(f"No such result is stored in {store.path}.")
        return
    for run, members in groupby(results, lambda result: result["run_id"]):
        rows = list(members)
        when = datetime.fromisoformat(rows[0]["stored_at"]).astimezone().strftime("%Y-%m-%d %H:%M")
        table = summary.new_table("Id", "Host", "Driver", "Benchmark", "Device", "Result")
        for row in rows:
            cells = [row["id"], row["host"], row["driver_version"] or "-", summary.case_of(row), summary.device_of(row)]
            table.add_row(*map(terminal.plain, cells), summary.value_of(row))
        terminal.write(terminal.output(), f"\nRun {run}, {when}", "bold")
        terminal.output().print(table)
        for reason in dict.fromkeys(row["reason"] for row in rows if not row["valid"]):
            terminal.write_indented(terminal.output(), f"Invalid: {reason}")
    if more:
        terminal.say(f"\nThese are the newest {options.last}. --last N or --all shows more.")


def _hosts(store: Store, options: argparse.Namespace) -> list[str]:
    """Plain names need no inventory. Groups and patterns do, and also match hosts that have left it."""
    stored = store.hosts()
    names = [name.strip() for name in options.limit.split(",")]
    if set(names) <= set(stored):
        return names

    from ..inventory.fleet import Fleet
    from ..redaction import Redactor
    from ..workspace import Workspace

    with Workspace() as workspace:
        fleet = Fleet(options, workspace, Redactor())
        fleet.add_hosts(stored)
        try:
            return fleet.hosts()
        except BadInput as refusal:
            near = [host for name in names if name not in stored for host in difflib.get_close_matches(name, stored, 1)]
            if refusal.code != "unknown-host" or not near:
                raise
            raise BadInput(
                "unknown-host", f"No result is stored for {options.limit}.", f"Did you mean {near[0]}?"
            ) from None


def _run_id(store: Store, start: str) -> str:
    runs = store.runs_starting_with(start)
    if len(runs) != 1:
        message = f"Several runs start with {start}: {', '.join(runs)}." if runs else f"No run {start} is stored."
        raise BadInput("unknown-run", message, "`bench-site history` lists the runs.")
    return runs[0]


def _show_log(store: Store, options: argparse.Namespace) -> None:
    result = store.whole_result(options.log)
    if result is None:
        raise BadInput("unknown-result", f"No result {options.log} is stored.", "`bench-site history` lists the ids.")
    if options.json:
        print_document({"run_id": result["run_id"], "hosts": _by_host([result])})
    elif sys.stdout.isatty():
        terminal.write(terminal.output(), result["log"].replace("\r\n", "\n"))
    else:
        sys.stdout.buffer.write(result["log"].encode())
        sys.stdout.flush()


def _by_host(results: list[dict[str, Any]]) -> dict[str, Any]:
    hosts: dict[str, Any] = defaultdict(lambda: {"results": []})
    for result in results:
        hosts[result["host"]]["results"].append(result)
    return hosts
