---
- name: Plan, and carry out the downloads and builds, which disturb nothing
  ansible.builtin.include_tasks: steps/plan.yml
  vars:
    __nvidia_driver_parts: [prepare]
