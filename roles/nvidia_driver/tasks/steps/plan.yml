---
- name: Look at the host
  bench_site.gpu.gpu_plan:
    intent: "{{ __nvidia_driver_intent | default('provision') }}"
  register: gpu_plan  # noqa: var-naming[no-role-prefix]

- name: Show what would change
  ansible.builtin.debug:
    msg: "{{ gpu_plan.plan.steps | selectattr('role', 'eq', 'nvidia_driver') | map(attribute='reason') | list }}"
  changed_when: true
  when: ansible_check_mode and 'nvidia_driver' in gpu_plan.roles

- name: Change the host
  ansible.builtin.include_tasks: steps/locked.yml
  when: not ansible_check_mode and 'nvidia_driver' in gpu_plan.roles
