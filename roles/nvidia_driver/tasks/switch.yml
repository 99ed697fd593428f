---
- name: Plan, and carry out the switch to a staged driver
  ansible.builtin.include_tasks: steps/plan.yml
  vars:
    __nvidia_driver_parts: [change]
