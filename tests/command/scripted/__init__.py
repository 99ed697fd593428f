"""The real command and real Ansible, in a copy of the checkout whose playbooks do what a test tells them to.

This gives the outcomes that the real playbooks give only on broken hardware, or never.
"""

import json
import shutil
from pathlib import Path

from ..user import ROOT, User

HERE = Path(__file__).parent
STAGES = ("plan", "provision", "bench", "remove", "cancel")

EMPTY_PLAN = {"stack": "nvidia", "version": "550.1", "module": "open", "reboot": False, "steps": [], "downloads": []}
PLAN = EMPTY_PLAN | {
    "reboot": True,
    "steps": [{"role": "nvidia_driver", "action": "install", "reason": "not installed"}],
    "downloads": [{"role": "nvidia_driver", "name": "driver.run", "size_mb": 300}],
}
RESULT = {
    "suite": "quick",
    "metric": "compute",
    "device": "gpu",
    "gpu": "0000:01:00.0",
    "value": 43.9,
    "unit": "GFLOPS",
    "valid": True,
    "reason": None,
    "context": {"clock_mhz": 1500},
    "log": "raw output\n",
}


def record(**keys):
    return {"bench_site.gpu.emit": {"bench_site": keys}}


def failing(**keys):
    return {"bench_site.gpu.emit": {"failed": True, "msg": "see the record", "bench_site": keys}}


def problem(code, severity="error"):
    return {"code": code, "severity": severity, "message": f"Message of {code}.", "fix": f"Fix of {code}."}


def pending(**keys):
    return [record(**{"status": "pending", "plan": PLAN, "done": "plan"} | keys)]


def converged(**keys):
    return [record(**{"status": "ok", "plan": EMPTY_PLAN, "done": "plan"} | keys)]


_USUAL = {
    "plan": converged(),
    "provision": [record(status="changed", plan=EMPTY_PLAN, done="provision")],
    "bench": [record(status="ok", results=[RESULT], done="bench")],
    "remove": [record(status="changed", done="remove")],
    "cancel": [record(done="cancel")],
}


class Scripted(User):
    def __init__(self, folder):
        super().__init__(folder)
        self.checkout = folder / "checkout"
        for part in ("src", "meta", "requirements", "plugins/module_utils", "plugins/plugin_utils"):
            shutil.copytree(ROOT / part, self.checkout / part)
        shutil.copy(ROOT / "galaxy.yml", self.checkout)
        for part in ("plugins/action", "playbooks"):
            (self.checkout / part).mkdir(parents=True)
        shutil.copy(HERE / "emit.py", self.checkout / "plugins/action")
        self._journal = folder / "journal"
        self._journal.touch()
        self.env |= {"PYTHONPATH": str(self.checkout / "src"), "JOURNAL": str(self._journal)}
        self._scripts = {stage: {} for stage in STAGES}
        self.script()

    def script(self, host=None, **tasks_by_stage):
        """Gives `host` tasks of its own, in place of those of a healthy, converged host."""
        for stage, scripts in self._scripts.items():
            if stage in tasks_by_stage:
                scripts[host] = tasks_by_stage[stage]
            tasks = [{"bench_site.gpu.emit": {"journal": stage}}]
            tasks += [{"block": own, "when": f"inventory_hostname == {name!r}"} for name, own in scripts.items()]
            tasks += [{"block": _USUAL[stage], "when": f"inventory_hostname not in {list(scripts)!r}"}]
            play = {"hosts": "all", "gather_facts": False, "strategy": "free", "tasks": tasks}
            (self.checkout / f"playbooks/{stage}.yml").write_text(json.dumps([play]))

    def visits(self, stage=None):
        """What Ansible knew each time that a host began a stage; see emit.py."""
        entries = map(json.loads, self._journal.read_text().splitlines())
        return [entry for entry in entries if stage in (None, entry["stage"])]

    def hosts_in(self, stage):
        return sorted(visit["host"] for visit in self.visits(stage))
