"""The ways to get bench-site. These install packages from the index that pip and uv are set to use."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from command import ROOT, User, wait_for
from lab import finish, images, pythons

TOOLS = Path(sys.executable).parent
NO_STACK = ("-e", "gpu_stack=none")  # On a machine with a GPU too, these tests only measure.


def run(*command, **options):
    return subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, **options)


@pytest.fixture(scope="module")
def repository():
    """The work tree as a git repository that anyone can read, in a folder with a blank in its name."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        copy = Path(folder, "my checkout")
        for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout.split("\0"):
            if (ROOT / name).is_file():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, copy / name)
        for arguments in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "t"]):
            run("git", *arguments, cwd=copy, stderr=subprocess.DEVNULL)
        yield copy


def assert_measures_this_machine(user, /, **options):
    done = user.run("--json", *NO_STACK, **options)
    assert done.returncode == 0, done
    results = done.json["hosts"]["localhost"]["results"]
    assert results and all(result["valid"] and result["value"] > 0 for result in results)
    stored = user.run("history", "--json", **options).json["hosts"]["localhost"]["results"]
    assert [result["value"] for result in stored] == [result["value"] for result in results]


def test_a_fresh_clone_sets_itself_up_without_root_and_measures(repository):
    """Also: the clone is read-only, the first set-up is killed, and then two start at once."""
    with tempfile.TemporaryDirectory() as folder:
        user, options, python = User(Path(folder)), {}, os.path.realpath(sys.executable)
        clone = user.folder / "clone"
        run("git", "clone", "--quiet", repository, clone)
        if os.geteuid() == 0:
            nobody, python = pwd.getpwnam("nobody"), "/usr/bin/python3"
            options = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (user.folder, user.home, user.work, user.temp):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        run("chmod", "-R", "a-w", clone)
        user.program = [python, clone / "bench-site.py"]
        user.env["PATH"] = "/usr/bin:/bin"
        environments = user.home / ".cache/bench-site/environments"

        assert "usage: bench-site" in user.run("--help", **options).stdout
        assert not environments.exists()

        killed = user.start("history", **options)
        wait_for(lambda: list(environments.glob("bench-site-*/bin/python")) or killed.poll() is not None)
        os.killpg(killed.pid, signal.SIGKILL)
        assert finish(killed).returncode == -signal.SIGKILL
        both = [finish(process) for process in [user.start("history", "--json", **options) for _ in range(2)]]
        assert [(done.returncode, done.json["hosts"]) for done in both] == [(0, {}), (0, {})]
        assert sum("setting up" in done.stderr for done in both) == 1

        assert_measures_this_machine(user, **options)


def launcher(user, repository, python):
    """A copy of the launcher whose lock holds only what `history` needs, and a PATH with no Python and no uv."""
    checkout = shutil.copytree(repository, user.folder / "checkout", ignore=shutil.ignore_patterns(".git", "tests"))
    lock = checkout / "requirements/bench-site.txt"
    lines = lock.read_text().splitlines(keepends=True)
    lock.write_text("".join(line for line in lines if line.startswith(("rich=", "pygments=", "markdown", "mdurl="))))
    user.program = [python, checkout / "bench-site.py"]
    user.env["PATH"] = str(user.work)
    return lock


def test_python_3_6_gets_a_newer_one_and_a_changed_lock_is_installed(user, repository):
    old = pythons.find("3.6")[0] / "bin/python3.6"
    lock = launcher(user, repository, old)
    environments = user.home / ".cache/bench-site/environments"

    (user.work / "python").symlink_to(os.path.realpath(sys.executable))  # Under this name only uv looks for it.

    first = user.run("history", "--json")
    assert first.json["hosts"] == {}
    assert "fetching uv" in first.stderr
    assert user.run("history").stderr.startswith("No such result")

    lock.write_text(lock.read_text() + "ptyprocess==0.7.0\n")
    assert "setting up" in user.run("history").stderr
    assert list(environments.glob("*/lib/*/site-packages/ptyprocess"))


def test_a_failed_set_up_is_one_json_document(user, repository):
    launcher(user, repository, sys.executable)
    done = user.run("--json", env={"BENCH_SITE_CACHE_DIR": "/dev/null/cache"})
    assert (done.returncode, done.json["error"]["code"]) == (1, "setup-failed")


def test_with_no_pip_and_no_venv_it_prints_the_command(lab, repository):
    host = lab.host("bare", images.bare().bind(repository, "/opt/clone"))

    done = host.run("/opt/clone/bench-site.py --json", user="guest", check=False)

    assert done.returncode == 1
    assert json.loads(done.stdout)["error"]["fix"] == "Run: sudo apt-get update && sudo apt-get install -y python3-venv"


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_installed_outside_the_checkout(user, repository, kind):
    uv, source = TOOLS / "uv", f"git+{repository.as_uri()}"
    if kind == "wheel":
        run(uv, "build", "--quiet", "--out-dir", user.folder / "dist", repository)
        (source,) = (user.folder / "dist").glob("*.whl")
    environment = user.folder / "environment"
    run(uv, "venv", "--quiet", "--python", sys.executable, environment)
    run(uv, "pip", "install", "--quiet", "--python", environment / "bin/python", source)
    user.program = [environment / "bin/bench-site"]
    user.env["PATH"] = "/usr/bin:/bin"

    assert_measures_this_machine(user)

    locate = "from bench_site.bootstrap.environments import SECOND_ENGINE; print(SECOND_ENGINE.folder())"
    assert "engine-2.16" in run(environment / "bin/python", "-c", locate, cwd=user.work).stdout


def test_the_built_collection_runs_under_plain_ansible(user, repository):
    def ansible(program, *arguments):
        user.program = [TOOLS / program]
        done = user.run(*arguments)
        assert done.returncode == 0, done
        return done.stdout

    ansible("ansible-galaxy", "collection", "build", repository)
    ansible("ansible-galaxy", "collection", "install", "--offline", "--force", *user.work.glob("*.tar.gz"))
    installed = user.home / ".ansible/collections/ansible_collections/bench_site/gpu"
    user.inventory("here")

    output = ansible("ansible-playbook", "-i", "inventory/hosts.yml", installed / "playbooks/site.yml", *NO_STACK)

    assert "failed=0" in output and "GB/s" in output
    assert not {"src", "tests", "inventory"} & set(os.listdir(installed))
