import signal

import pytest
from command import codes, wait_for
from command.scripted import RESULT, pending, record
from lab import finish


def blocking(folder):
    """A task that runs until the test lets it go."""
    script = f"touch started; while [ ! -e go ] && [ -d {folder} ]; do sleep 0.1; done; touch finished"
    return {"name": "Work", "shell": {"cmd": f"timeout 120 sh -c '{script}'", "chdir": str(folder)}}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_keeps_what_has_arrived_and_cancels_the_rest(scripted, number):
    scripted.inventory("busy")
    scripted.script("busy", bench=[record(results=[RESULT]), blocking(scripted.work), record(done="bench")])
    process = scripted.start("bench", "--json")
    wait_for((scripted.work / "started").exists)
    assert len(scripted.run("history", "--json").json["hosts"]["busy"]["results"]) == 1

    process.send_signal(number)
    done = finish(process)

    (scripted.work / "go").touch()
    host = done.json["hosts"]["busy"]
    assert (done.returncode, host["status"], codes(host), len(host["results"])) == (1, "failed", ["interrupted"], 1)
    assert [visit["variables"]["gpu_run"]["id"] for visit in scripted.visits("cancel")] == [done.json["run_id"]]


def test_a_change_under_way_runs_to_its_end_and_nothing_follows_it(scripted):
    scripted.inventory("busy", "ready")
    after = {"command": f"touch {scripted.work}/next"}
    scripted.script("busy", plan=pending(), provision=[blocking(scripted.work), after], cancel=[{"fail": {}}])
    process = scripted.start("--yes", "--json")
    wait_for((scripted.work / "started").exists)

    process.send_signal(signal.SIGINT)
    done = finish(process)
    (scripted.work / "go").touch()
    wait_for((scripted.work / "finished").exists)

    hosts = done.json["hosts"]
    assert done.returncode == 1
    assert codes(hosts["busy"]) == ["interrupted", "not-cancelled"]
    assert "state is unknown" in hosts["busy"]["problems"][0]["message"]
    assert (hosts["ready"]["status"], codes(hosts["ready"])) == ("ok", ["interrupted"])
    assert (scripted.hosts_in("cancel"), scripted.hosts_in("bench")) == (["busy"], [])
    assert not (scripted.work / "next").exists()


def test_a_closed_terminal_still_cancels(scripted):
    scripted.inventory("busy")
    scripted.script("busy", bench=[blocking(scripted.work)])
    terminal = scripted.in_terminal("bench")
    terminal.expect_exact("Work")

    terminal.ptyproc.fileobj.close()

    assert terminal.wait() == 1
    (scripted.work / "go").touch()
    assert scripted.hosts_in("cancel") == ["busy"]
