import os
import pwd
import sqlite3

import pytest
from command.scripted import RESULT, converged

from bench_site.store import Store


@pytest.fixture
def stored(user):
    store = Store(str(user.state), writable=True)
    for run, host, suite in [("r1-a", "a1", "quick"), ("r2-a", "a2", "quick"), ("r2-b", "gone", "tf_cnn")]:
        store.add_run(run, "bench", "me@here", "0.1.0")
        store.add_results(run, host, [RESULT | {"suite": suite}], {})
    store.close()
    user.write("inventory/hosts.yml", "gpu:\n  hosts:\n    a1:\n    a2:\n    never:\n")
    return user


@pytest.mark.parametrize(
    ("arguments", "hosts"),
    [
        ("", ["a1", "a2", "gone"]),
        ("--limit a1,gone", ["a1", "gone"]),
        ("--limit gpu:g*:!a1", ["a2", "gone"]),
        ("--limit never", []),
        ("--suite tf_cnn", ["gone"]),
        ("--run r1", ["a1"]),
        ("--last 2", ["a2", "gone"]),
    ],
)
def test_filters(stored, arguments, hosts):
    done = stored.run("history", "--json", *arguments.split())
    assert list(done.json["hosts"]) == hosts
    assert done.json["more"] == (arguments == "--last 2")


@pytest.mark.parametrize("arguments", ["--limit a3", "--run r2", "--run r9", "--log 9"])
def test_what_is_not_there_is_bad_input(stored, arguments):
    assert stored.run("history", *arguments.split()).returncode == 2


def test_reading_creates_nothing(user):
    assert user.run("history", "--json").json["hosts"] == {}
    assert not user.state.exists()


def test_a_result_is_kept_with_its_whole_context(scripted):
    facts = {"kernel": {"running": "6.1"}, "nvidia": {"loaded_version": "550.1"}}
    gpus = [{"vendor": "nvidia", "name": "RTX 3090"}]
    scripted.script("localhost", plan=converged(facts=facts, gpus=gpus))
    assert "1 x RTX 3090" in scripted.run().stdout

    (result,) = scripted.run("history", "--log", "1", "--json").json["hosts"]["localhost"]["results"]

    version = scripted.run("--version").stdout.split()[1]
    expected = {"facts": facts, "gpus": gpus, "driver_version": "550.1", "tool_version": version}
    assert result["context"] == expected | {"benchmark": RESULT["context"]}
    row = scripted.run("history").stdout.splitlines()[-1]
    assert " ".join(row.split()) == "1 localhost 550.1 quick compute GPU 0000:01:00.0 43.90 GFLOPS"


def test_a_newer_store_stops_a_run_before_it_starts(scripted):
    scripted.state.mkdir()
    sqlite3.connect(scripted.state / "results.sqlite3").execute("PRAGMA user_version = 99")
    done = scripted.run("--json")
    assert (done.returncode, done.json["error"]["code"], scripted.visits()) == (2, "store-too-new", [])


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_under_sudo_the_state_is_the_callers(scripted):
    caller = pwd.getpwnam("nobody").pw_uid
    state = scripted.state / "deep/er"

    assert scripted.run("--state-dir", state, env={"SUDO_UID": str(caller)}).returncode == 0

    assert (state / "results.sqlite3").exists()
    assert {path.stat().st_uid for path in [scripted.state, *scripted.state.rglob("*")]} == {caller}
