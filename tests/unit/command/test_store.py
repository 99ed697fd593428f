import os
import signal
import sqlite3
import subprocess
import sys

import pytest
from command.scripted import RESULT

from bench_site import store as store_module
from bench_site.errors import BadInput
from bench_site.store import Store

WRITER = """
import os, signal, sys
from bench_site.store import Store

folder, name, count = sys.argv[1:]
print(flush=True)
sys.stdin.read()
store = Store(folder, writable=True)
store.add_run(name, "bench", "me", "1")
for number in range(int(count)):
    store.add_results(name, name, [{"suite": "quick", "value": number, "log": "shared"}], {})
"""

DIES_IN_A_WRITE = """
def results():
    for _ in range(100):  # More than SQLite keeps in memory, so that the file itself is half written.
        yield {"suite": "lost", "log": os.urandom(100_000).hex()}
    os.kill(os.getpid(), signal.SIGKILL)

store.add_results(name, name, results(), {})
"""


def start(program, *arguments):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def test_runs_that_create_and_fill_a_store_at_once_lose_nothing(tmp_path):
    writers = [start(WRITER, tmp_path / "new", name, 40) for name in "abcd"]
    for writer in writers:
        writer.stdin.close()

    assert [writer.wait() for writer in writers] == [0, 0, 0, 0]
    store = Store(str(tmp_path / "new"), writable=False)
    for name in "abcd":
        assert [result["value"] for result in store.results([name])] == list(range(40))


def test_a_kill_in_mid_write_loses_only_that_write(tmp_path):
    writer = start(WRITER + DIES_IN_A_WRITE, tmp_path, "a", 3)
    writer.stdin.close()
    assert writer.wait() == -signal.SIGKILL
    assert (tmp_path / "results.sqlite3").stat().st_size > 1_000_000

    store = Store(str(tmp_path), writable=True)
    store.add_results("a", "a", [RESULT], {})

    assert [result["value"] for result in store.results()] == [0, 1, 2, 43.9]
    assert sqlite3.connect(store.path).execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_migration_keeps_the_results_and_is_all_or_nothing(tmp_path, monkeypatch):
    old = Store(str(tmp_path), writable=True)
    old.add_run("r", "bench", "me", "1")
    old.add_results("r", "h", [RESULT], {})
    released, step = store_module.MIGRATIONS, "ALTER TABLE runs ADD COLUMN note TEXT"

    monkeypatch.setattr(store_module, "MIGRATIONS", [*released, [step, "not SQL"]])
    with pytest.raises(BadInput):
        Store(str(tmp_path), writable=True)
    monkeypatch.setattr(store_module, "MIGRATIONS", [*released, [step]])
    assert Store(str(tmp_path), writable=True).whole_result(1)["log"] == RESULT["log"]

    monkeypatch.undo()
    with pytest.raises(BadInput, match="newer bench-site"):
        Store(str(tmp_path), writable=False)


def test_a_damaged_store_is_named_and_left_alone(tmp_path):
    junk = os.urandom(5000)
    (tmp_path / "results.sqlite3").write_bytes(junk)
    with pytest.raises(BadInput, match="not a database"):
        Store(str(tmp_path), writable=True)
    assert (tmp_path / "results.sqlite3").read_bytes() == junk


def filled(folder, runs):
    store = Store(str(folder), writable=True)
    store.add_run("r", "bench", "me", "1")
    store.add_results("r", "h0", [RESULT], {})
    database = sqlite3.connect(store.path)
    with database:
        database.executemany("INSERT INTO runs VALUES (?, '', '', '', '')", [(f"r{n}",) for n in range(runs)])
        rows = [(f"r{n // 100}", f"h{n % 5}", "quick" if n % 2 else "tf_cnn") for n in range(runs * 100)]
        database.executemany("INSERT INTO results VALUES (NULL, ?, ?, ?, '', NULL, '{}', 1, 2)", rows)
    return store


def test_a_query_takes_no_more_steps_in_100_000_results_than_in_1_000(tmp_path):
    small, large = filled(tmp_path / "small", 10), filled(tmp_path / "large", 1000)

    def steps(store, query):
        counted = []
        store._db.set_progress_handler(lambda: counted.append(1), 10)
        assert len(store.results(**query, last=20)) == 20
        return len(counted)

    hosts = [{}, {"hosts": ["h1"]}, {"hosts": ["h1", "h2"]}]
    others = [{}, {"suites": ["quick"]}, {"suites": ["quick", "tf_cnn"]}, {"run_id": "r1"}]
    for query in [host | other for host in hosts for other in others]:
        assert steps(large, query) <= 2 * steps(small, query), query
