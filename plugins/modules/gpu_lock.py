#!/usr/bin/python

from __future__ import absolute_import, division, print_function

DOCUMENTATION = r"""
module: gpu_lock
short_description: Hold or release the lock that allows one change at a time
description:
  - The lock is the file C(/var/lib/bench-site/lock). It names its owner and survives a reboot.
  - Taking it is not reported as a change.
author: The bench-site maintainers
options:
  state:
    description: Releasing a lock that another run holds does nothing.
    type: str
    choices: [held, released]
    default: held
  run:
    description: The run's C(id) and C(owner), as M(bench_site.gpu.gpu_plan) returns them.
    type: dict
    required: true
  take_over:
    description: Take the lock even if another run holds it.
    type: bool
    default: false
attributes:
  check_mode:
    description: Does nothing in check mode.
    support: full
"""

EXAMPLES = r"""
- name: Lock the host
  bench_site.gpu.gpu_lock:
    run: "{{ gpu_plan.run }}"
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import lock
from ..module_utils.problems import ProblemError, failure


def main():
    # type: () -> None
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["held", "released"], "default": "held"},
            "run": {"type": "dict", "required": True},
            "take_over": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    if module.check_mode:
        module.exit_json(changed=False)
    try:
        if module.params["state"] == "held":
            lock.acquire(module.params["run"], module.params["take_over"])
        else:
            lock.release(module.params["run"])
    except ProblemError as refusal:
        module.fail_json(**failure([refusal.problem], status="refused"))
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
