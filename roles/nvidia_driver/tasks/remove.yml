---
- name: Plan, and carry out the removal
  ansible.builtin.include_tasks: steps/plan.yml
  vars:
    __nvidia_driver_intent: remove
    __nvidia_driver_parts: [change]
