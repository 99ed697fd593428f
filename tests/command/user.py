import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pexpect
from lab import finish

ROOT = Path(__file__).resolve().parents[2]


class User:
    def __init__(self, folder):
        self.folder = folder
        self.work, self.home, self.temp = folder / "work", folder / "home", folder / "tmp"
        for path in (self.work, self.home, self.temp):
            path.mkdir()
        self.state = folder / "state"
        self.program = [sys.executable, "-c", "import sys, bench_site.cli.main as cli; sys.exit(cli.main())"]
        ours = ("ANSIBLE_", "BENCH_SITE_", "XDG_", "SUDO_", "SSH_", "PYTHONDONTWRITEBYTECODE")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= {"HOME": str(self.home), "TMPDIR": str(self.temp), "BENCH_SITE_STATE_DIR": str(self.state)}

    def write(self, name, content):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def inventory(self, *local, **others):
        """Writes the default inventory. Each of `local` is this machine under another name."""
        here = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        hosts = {name: {**here, **others.get(name, {})} for name in local}
        self.write("inventory/hosts.yml", json.dumps({"all": {"hosts": others | hosts}}))

    def start(self, *arguments, env=None, **options):
        """With no terminal."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*self.program, *map(str, arguments)],
            cwd=self.work,
            env=self.env | (env or {}),
            text=True,
            start_new_session=True,
            **streams | options,
        )

    def run(self, *arguments, **options):
        done = finish(self.start(*arguments, **options))
        assert "Traceback" not in done.output and "internal-error" not in done.output, done
        return done

    def in_terminal(self, *arguments):
        command = [*self.program, *map(str, arguments)]
        env = self.env | {"TERM": "xterm", "NO_COLOR": "1"}
        return pexpect.spawn(command[0], command[1:], cwd=self.work, env=env, encoding="utf-8", timeout=120)

    def all_written(self):
        """The content of every file that the command may have written."""
        files = [path for top in (self.state, self.home, self.temp) for path in top.rglob("*") if path.is_file()]
        return b"\n".join(path.read_bytes() for path in files).decode(errors="replace")


def closed_port():
    """The variables of a host that refuses connections."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return {"ansible_host": "127.0.0.1", "ansible_port": listener.getsockname()[1]}


def codes(host):
    return [problem["code"] for problem in host["problems"]]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
