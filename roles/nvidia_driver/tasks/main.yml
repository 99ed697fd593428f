---
- name: Plan, and carry out the whole change
  ansible.builtin.include_tasks: steps/plan.yml
  vars:
    __nvidia_driver_parts: [prepare, change]
