import pytest
import yaml


def hosts_in(path):
    return yaml.safe_load(path.read_text())["all"]["hosts"]


def test_init_writes_the_inventory_that_the_next_command_uses(scripted):
    targets = ["node1", "me@node2:2222", "-u", "ops", "[::1]:22", "a@corp@10.0.0.1", "no", "--local", "rx580-host"]

    assert scripted.run("init", *targets).returncode == 0

    hosts = hosts_in(scripted.work / "inventory/hosts.yml")
    assert hosts.pop("rx580-host")["ansible_connection"] == "local"
    assert hosts == {
        "node1": {"ansible_user": "ops"},
        "node2": {"ansible_user": "me", "ansible_port": 2222},
        "::1": {"ansible_user": "ops", "ansible_port": 22},
        "10.0.0.1": {"ansible_user": "a@corp"},
        "no": {"ansible_user": "ops"},
    }
    assert scripted.run("plan", "--limit", "rx580-host,no").returncode == 0
    assert scripted.hosts_in("plan") == ["no", "rx580-host"]


def test_init_replaces_a_file_only_by_force_and_keeps_it(user):
    path = user.write("inventory/hosts.yml", "mine")
    assert user.run("init", "a", "--yes", "--json").json["error"]["code"] == "inventory-exists"
    assert user.run("init", "a", "--force", "--check").returncode == 0
    assert path.read_text() == "mine"

    assert user.run("init", "a", "--force", "--json").json["written"] is True

    assert hosts_in(path) == {"a": None}
    assert path.with_name("hosts.yml.1.bak").read_text() == "mine"


@pytest.mark.parametrize("targets", [[], ["{{x}}"], ["a b"], ["all"], ["h:99999"], ["u:hunter2@h"], ["h:1", "h:2"]])
def test_init_refuses_what_is_no_host(user, targets):
    done = user.run("init", *targets)
    assert done.returncode == 2
    assert "hunter2" not in done.output
    assert list(user.work.iterdir()) == []
