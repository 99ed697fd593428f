"""Which hosts reach which stage, with which variables, and what the user is told."""

import pexpect
import pytest
from command import closed_port, codes
from command.scripted import PLAN, RESULT, converged, failing, pending, problem, record

REFUSED = [failing(status="refused", problems=[problem("driver-too-old")])]


def statuses(done):
    return {name: host["status"] for name, host in done.json["hosts"].items()}


def test_each_host_of_a_mixed_fleet_goes_as_far_as_it_can(scripted):
    scripted.inventory("bare", "ready", "refused", "no-gpu", "desktop", down=closed_port())
    scripted.script("bare", plan=pending())
    scripted.script("refused", plan=REFUSED)
    scripted.script("no-gpu", plan=converged(benchmark=False))
    scripted.script("desktop", plan=pending(), provision=[record(status="reboot-needed", done="provision")])
    scripted.script("down", plan=[{"ping": {}}])
    scripted.write("ansible.cfg", "[defaults]\nany_errors_fatal = true\n")

    done = scripted.run("--yes", "--json")

    assert done.returncode == 1
    assert statuses(done) == {
        "bare": "changed",
        "ready": "ok",
        "refused": "refused",
        "no-gpu": "ok",
        "desktop": "reboot-needed",
        "down": "unreachable",
    }
    assert scripted.hosts_in("provision") == ["bare", "desktop"]
    assert scripted.hosts_in("bench") == ["bare", "ready"]
    hosts = done.json["hosts"]
    assert codes(hosts["down"]) == ["connection-refused"]
    assert hosts["bare"]["plan"] == PLAN
    assert hosts["bare"]["results"][0]["value"] == 43.9
    assert not {"log", "context"} & set(hosts["bare"]["results"][0])

    visit = scripted.visits("provision")[0]
    assert visit["variables"]["gpu_confirmed"] == {"bare": PLAN, "desktop": PLAN}
    assert visit["variables"]["gpu_reboot_confirmed"] is True
    assert visit["variables"]["gpu_run"]["id"] == done.json["run_id"]
    assert not {"gpu_reboot", "gpu_interrupt_work", "gpu_take_lock", "benchmark_suites"} & set(visit["variables"])
    assert visit["environment"]["BENCH_SITE_CACHE_DIR"] == str(scripted.home / ".cache/bench-site")
    assert sorted(scripted.visits("bench")[0]["variables"]["gpu_benchmark_hosts"]) == ["bare", "ready"]


def test_options_become_variables(scripted):
    scripted.inventory("node")
    scripted.script("node", plan=pending(), provision=[record(status="reboot-needed", done="provision")])
    flags = "--no-reboot --interrupt-work --take-lock --overrule a --overrule b --suite quick,TF_CNN --diff -f 3"

    done = scripted.run("provision", "--yes", *flags.split(), "-e", "gpu_version=450.80")

    assert done.returncode == 4
    assert [visit["stage"] for visit in scripted.visits()] == ["plan", "provision"]
    expected = {
        "gpu_reboot": False,
        "gpu_interrupt_work": True,
        "gpu_take_lock": True,
        "gpu_overrule": ["a", "b"],
        "benchmark_suites": ["quick", "tf_cnn"],
        "gpu_version": "450.80",
    }
    for visit in scripted.visits():
        assert {name: visit["variables"][name] for name in expected} == expected
        assert (visit["diff"], visit["forks"]) == (True, 3)
    assert "download driver.run (about 300 MB)" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "intent", "code"),
    [(["plan", "--fail-on-changes"], "provision", 4), (["remove", "--check", "--yes"], "remove", 0)],
)
def test_read_only_commands_start_ansible_once(scripted, arguments, intent, code):
    scripted.inventory("a", "b")
    scripted.script("a", plan=pending(problems=[problem("not-root", "warning")]))

    done = scripted.run(*arguments)

    assert done.returncode == code
    assert scripted.hosts_in(None) == scripted.hosts_in("plan") == ["a", "b"]
    assert len({visit["process"] for visit in scripted.visits()}) == 1
    assert scripted.visits()[0]["variables"]["gpu_intent"] == intent
    assert "nvidia_driver: not installed" in done.stdout
    assert not (scripted.state / "results.sqlite3").exists()


def test_with_no_terminal_changes_need_yes(scripted):
    scripted.inventory("bare", "ready")
    scripted.script("bare", plan=pending())

    done = scripted.run("--json")

    assert done.returncode == 3
    assert codes(done.json["hosts"]["bare"]) == ["not-confirmed"]
    assert (scripted.hosts_in("provision"), scripted.hosts_in("bench")) == ([], ["ready"])


@pytest.mark.parametrize(("answer", "code", "removed"), [("y", 0, ["here", "server"]), ("", 3, [])])
def test_the_confirmation_shows_steps_downloads_and_reboots(scripted, answer, code, removed):
    scripted.inventory("server", "here")
    scripted.script("server", plan=pending())
    scripted.script("here", plan=pending(problems=[problem("reboot-by-hand", "warning")]))

    terminal = scripted.in_terminal("remove")
    terminal.expect_exact("[y/N]")
    shown = terminal.before
    assert scripted.hosts_in("remove") == []
    terminal.sendline(answer)
    terminal.expect(pexpect.EOF)

    assert terminal.wait() == code
    assert scripted.hosts_in("remove") == removed
    for line in ("nvidia_driver: not installed", "about 300 MB", "Will reboot: server", "yourself afterwards: here"):
        assert line in shown


def test_the_sudo_password_is_asked_once_and_only_its_hosts_become_root(scripted):
    scripted.inventory("a", "b", "c")
    for name in "ab":
        scripted.script(name, plan=pending(problems=[problem("not-root", "warning")]))
    scripted.script("c", plan=pending())

    terminal = scripted.in_terminal("provision", "--yes")
    terminal.expect_exact("sudo password: ")
    terminal.sendline(" pass word ")
    terminal.expect(pexpect.EOF)

    assert terminal.wait() == 0
    assert scripted.hosts_in("plan") == ["a", "a", "b", "b", "c"]
    visits = {visit["host"]: visit for visit in scripted.visits("provision")}
    assert {name: visit["become"] for name, visit in visits.items()} == {"a": True, "b": True, "c": False}
    assert visits["a"]["become_password"] == " pass word "
    assert "pass word" not in terminal.before + scripted.all_written()


def test_a_bad_variable_on_one_host_changes_none(scripted):
    scripted.inventory("good", "bad")
    scripted.script("good", plan=pending())
    scripted.script("bad", plan=[failing(problems=[problem("bad-variable")])])

    done = scripted.run("--yes", "--json")

    assert done.returncode == 2
    error = {"code": "bad-variable", "message": "bad: Message of bad-variable.", "fix": "Fix of bad-variable."}
    assert done.json == {"schema": 1, "error": error}
    assert scripted.hosts_in("provision") == []


def test_a_host_with_no_gpu_is_measured_only_if_named_or_this_machine(scripted):
    scripted.inventory("named", "here", "other")
    for name in ("named", "here", "other"):
        scripted.script(name, plan=converged(benchmark=name != "other"))

    done = scripted.run("bench", "--limit", "all,named", "--json")

    assert done.returncode == 0
    assert statuses(done) == {"named": "ok", "here": "ok", "other": "skipped"}
    assert scripted.visits("plan")[0]["variables"]["gpu_benchmark_hosts"] == ["named"]
    assert scripted.hosts_in("bench") == ["here", "named"]


def test_an_invalid_result_is_stored_and_fails_the_run(scripted):
    invalid = RESULT | {"valid": False, "value": None, "reason": "the loss is NaN"}
    second = RESULT | {"gpu": "0000:02:00.0", "value": 40}
    scripted.inventory("node", "refused")
    scripted.script("node", bench=[record(results=[invalid, RESULT | {"device": "cpu"}, RESULT, second], done="bench")])
    scripted.script("refused", plan=REFUSED)

    done = scripted.run("bench")

    assert done.returncode == 1
    assert "the loss is NaN" in done.stdout
    assert "bench-site history --log 1" in done.stdout
    rows = [" ".join(line.split()[3:]) for line in done.stdout.splitlines() if "GFLOPS" in line]
    assert rows == ["CPU 43.90 GFLOPS", "each of 2 GPUs 40.00 to 43.90 GFLOPS"]
    assert scripted.run("history", "--log", "1").stdout == "raw output\n"


def test_a_host_counts_only_with_its_record_of_being_done(scripted):
    """Ansible takes each of these for a success."""
    rescued = {"block": [{"name": "Build", "command": "sh -c 'echo no cc >&2; exit 1'"}], "rescue": [{"debug": {}}]}
    explained = {"block": [{"fail": {}}], "rescue": [record(status="rolled-back", problems=[problem("build-failed")])]}
    scripts = {
        "ended": [{"meta": "end_host"}],
        "rescued": [rescued, record(done="provision")],
        "explained": [explained],
        "undone": [record(done="provision")],
        "lost": [{"ping": {}, "vars": {"ansible_connection": "ssh", **closed_port()}, "ignore_unreachable": True}],
        "tolerated": [{"fail": {}, "ignore_errors": True}, record(status="changed", done="provision")],
    }
    scripted.inventory(*scripts)
    for name, tasks in scripts.items():
        scripted.script(name, plan=pending(), provision=tasks)
    scripted.script("tolerated", bench=[record(done="bench")])

    done = scripted.run("--yes", "--json")

    assert done.returncode == 1
    assert {name: (host["status"], codes(host)) for name, host in done.json["hosts"].items()} == {
        "ended": ("failed", ["not-finished"]),
        "rescued": ("failed", ["task-failed"]),
        "explained": ("rolled-back", ["build-failed"]),
        "undone": ("failed", ["not-converged"]),
        "lost": ("unreachable", ["connection-refused"]),
        "tolerated": ("failed", ["no-results"]),
    }
    message = done.json["hosts"]["rescued"]["problems"][0]["message"]
    assert message.startswith('"Build" failed') and message.endswith("no cc")
    assert scripted.hosts_in("bench") == ["tolerated"]
    assert f"Full log: {done.json['log']}" in done.stderr
    assert "fatal: [rescued]" in scripted.all_written()


def test_text_from_a_host_stays_text_and_a_long_log_arrives_whole(scripted):
    reason = "[bold]{{ 6 * 7 }}\x1b[2J"
    steps = [{"role": "r", "action": "a", "reason": "{{ lookup('env', 'REASON') }}"}]
    scripted.inventory("node")
    scripted.script("node", plan=pending(plan=PLAN | {"steps": steps}))
    scripted.script("node", bench=[record(results=[RESULT | {"log": "{{ 'x' * 900000 }}"}], done="bench")])

    done = scripted.run("--yes", env={"REASON": reason})

    assert done.returncode == 0
    assert "[bold]{{ 6 * 7 }}?[2J" in done.stderr
    confirmed = scripted.visits("provision")[0]["variables"]["gpu_confirmed"]["node"]
    assert confirmed["steps"][0]["reason"] == reason
    assert confirmed["version"] == "550.1"
    assert scripted.run("history", "--log", "1").stdout == "x" * 900000


def test_a_second_engine_that_cannot_be_set_up_fails_only_its_hosts(scripted):
    scripted.inventory("old", "new")
    scripted.script("old", plan=[failing(problems=[problem("python-too-old")])])

    done = scripted.run("--json", env={"BENCH_SITE_CACHE_DIR": str(scripted.write("a-file", ""))})

    assert done.returncode == 1
    assert codes(done.json["hosts"]["old"]) == ["second-engine-unavailable"]
    assert scripted.hosts_in("bench") == ["new"]
