"""A user's own Ansible set-up works as under ansible-playbook, and their secrets stay theirs."""

import subprocess
import sys
from pathlib import Path

import pexpect
from command import wait_for
from command.scripted import RESULT, failing, problem, record


def encrypt(scripted, name, content, password):
    file, key = scripted.write(name, content), scripted.write("key", password)
    vault = [Path(sys.executable).with_name("ansible-vault"), "encrypt", "--vault-password-file", key, file]
    subprocess.run(vault, check=True, stdin=subprocess.DEVNULL, capture_output=True, env=scripted.env)
    key.unlink()


def test_our_defaults_and_nothing_from_an_earlier_run(scripted):
    scripted.inventory(*"abcdefg")
    scripted.run("plan", "--limit", "a", "--diff", "--check", "-e", "my_value=1", env={"ANSIBLE_TIMEOUT": "7"})

    assert scripted.run("plan", env={"LC_ALL": "xx_XX.UTF-8", "PYTHONUTF8": "0"}).returncode == 0

    first, *later = scripted.visits()
    assert (first["diff"], first["variables"]["my_value"], first["environment"]["ANSIBLE_TIMEOUT"]) == (True, "1", "7")
    visit = later[0]
    assert (len(later), visit["forks"], visit["pipelining"]) == (7, 7, True)
    assert visit["environment"]["ANSIBLE_HOST_KEY_CHECKING"] == "True"
    assert not (visit["diff"] or visit["check"] or "my_value" in visit["variables"])
    assert "ANSIBLE_TIMEOUT" not in visit["environment"]


def test_ansible_cfg_plugins_and_relative_paths(scripted):
    scripted.write(
        "ansible.cfg",
        "[defaults]\ninventory = site/hosts.py\nforks = 2\nhost_key_checking = false\npipelining = false\n"
        "collections_path = ./collections\nvault_password_file = ./unlock.sh\nstdout_callback = oneline\n"
        "[tags]\nrun = drvier\nskip = untagged\n",
    )
    listing = '{"gpu": ["h1"], "_meta": {"hostvars": {"h1": {"ansible_connection": "local"}}}}'
    scripted.write("site/hosts.py", f"#!/bin/sh\necho '{listing}'\n").chmod(0o755)
    scripted.write("unlock.sh", "#!/bin/sh\necho >> unlocked\necho vault-key\n").chmod(0o755)
    encrypt(scripted, "site/group_vars/gpu.yml", "my_locked: \"{{ 'x' | my.own.twice }}\"\n", "vault-key")
    plugin = "class FilterModule:\n    def filters(self):\n        return {'twice': lambda text: text * 2}\n"
    scripted.write("collections/ansible_collections/my/own/plugins/filter/twice.py", plugin)
    scripted.write("collections/ansible_collections/bench_site/gpu/playbooks/plan.yml", "a decoy")
    scripted.write("extra.yml", "my_extra: from a file\n")
    scripted.inventory("not-this-one")

    done = scripted.run("-e", "@extra.yml")

    assert done.returncode == 0, done
    visit = scripted.visits("bench")[0]
    assert (visit["host"], visit["forks"], visit["pipelining"]) == ("h1", 2, False)
    assert visit["environment"]["ANSIBLE_HOST_KEY_CHECKING"] == "False"
    assert (visit["variables"]["my_locked"], visit["variables"]["my_extra"]) == ("xx", "from a file")
    assert (scripted.work / "unlocked").read_text() == "\n"


def test_a_vault_password_is_asked_once(scripted):
    scripted.inventory("node")
    encrypt(scripted, "inventory/host_vars/node.yml", "my_locked: opened\n", "vault-key")
    locked = scripted.run("--json")
    assert locked.returncode == 2
    assert "--ask-vault-pass" in locked.json["error"]["fix"]

    terminal = scripted.in_terminal("--ask-vault-pass")
    terminal.expect_exact("Vault password: ")
    terminal.sendline("vault-key")
    terminal.expect(pexpect.EOF)

    assert terminal.wait() == 0
    assert [visit["variables"]["my_locked"] for visit in scripted.visits()] == ["opened", "opened"]


def test_secrets_reach_no_output_log_store_or_command_line(scripted):
    secrets = "{{ ansible_become_password }} {{ my_token }} {{ my_mirror }}"
    scripted.inventory("node", node={"ansible_become_password": "SECRET-1", "my_mirror": "https://u:SECRET-2@m/x"})
    scripted.script(
        "node",
        bench=[
            {"debug": {"msg": secrets}},
            record(results=[RESULT | {"log": secrets, "context": {"source": "{{ my_mirror }}"}}]),
            {"shell": 'grep -rl "SECRET-[4]" "$TMPDIR" > "$HOME/found"; true'},
            failing(problems=[problem("broken") | {"message": secrets}]),
        ],
    )

    done = scripted.run("-vvv", "--json", "-e", "my_token=SECRET-3", env={"CLOUD_KEY": "SECRET-4"})

    assert done.json["hosts"]["node"]["problems"][0]["message"] == "******** ******** https://********@m/x"
    stored = scripted.run("history", "--log", "1", "--json")
    command_lines = "".join(visit["command_line"] for visit in scripted.visits())
    assert "SECRET-" not in (done.output + stored.output + scripted.all_written() + command_lines).replace(
        "SECRET-[", ""
    )
    assert (scripted.home / "found").read_text() == ""
    assert list(scripted.temp.iterdir()) == []
    assert all(path.stat().st_mode & 0o077 == 0 for path in [scripted.state, *scripted.state.rglob("*")])


def test_the_next_run_clears_away_what_a_killed_one_left(scripted):
    scripted.write("slow", "#!/bin/sh\ntouch started\nwhile kill -0 $PPID; do sleep 0.1; done\n").chmod(0o755)
    process = scripted.start("-i", "slow", "-e", "my_token=SECRET")
    wait_for((scripted.work / "started").exists)
    scripted.run("-l", "absent")
    assert "SECRET" in scripted.all_written(), "a run that is alive keeps its files"
    process.kill()
    process.wait()

    scripted.run("-l", "absent")

    assert "SECRET" not in scripted.all_written()
