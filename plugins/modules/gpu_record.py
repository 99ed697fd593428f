DOCUMENTATION = r"""
module: gpu_record
short_description: Tell the bench-site command how a host stands
description:
  - Returns its arguments under the key C(bench_site), and does not call the host.
  - Fails if a problem is an error.
author: The bench-site maintainers
options:
  status:
    description: The host's status.
    type: str
  done:
    description: The stage that has run to its end.
    type: str
  problems:
    description: Each with C(code), C(severity), C(message) and C(fix).
    type: list
    elements: dict
  resolved:
    description: Codes of earlier problems that no longer hold.
    type: list
    elements: str
  results:
    description: Benchmark results.
    type: list
    elements: dict
  failure:
    description: A failed task's result, in a rescue section. Its own problems win over O(problems),
      whose messages otherwise get its error text added.
    type: dict
attributes:
  check_mode:
    description: Runs as usual in check mode.
    support: full
"""

EXAMPLES = r"""
- name: Record the end
  bench_site.gpu.gpu_record:
    done: provision
"""
