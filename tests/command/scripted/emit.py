"""An action that returns its arguments as its result, or with `journal: STAGE` notes how Ansible was started."""

import json
import os
import sys

from ansible import context
from ansible.plugins.action import ActionBase
from ansible.release import __version__


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        if "journal" not in self._task.args:
            return dict(self._task.args)
        ours = {name: value for name, value in task_vars.items() if name.startswith(("gpu_", "benchmark_", "my_"))}
        entry = {
            "stage": self._task.args["journal"],
            "host": task_vars["inventory_hostname"],
            "variables": self._templar.template(ours),
            "ansible": __version__,
            "process": os.getppid(),
            "command_line": " ".join(sys.argv),
            "become": bool(context.CLIARGS["become"]),
            "become_password": self._play_context.become_pass,
            "check": task_vars["ansible_check_mode"],
            "diff": task_vars["ansible_diff_mode"],
            "forks": task_vars["ansible_forks"],
            "pipelining": self._connection.get_option("pipelining"),
            "environment": {name: value for name, value in os.environ.items() if name.startswith(("ANSIBLE", "BENCH"))},
        }
        with open(os.environ["JOURNAL"], "a") as journal:
            journal.write(json.dumps(entry, default=str) + "\n")
        return {}
