---
- name: Plan the benchmarks
  bench_site.gpu.gpu_plan:
    intent: bench
  register: gpu_plan  # noqa: var-naming[no-role-prefix]

- name: Leave out a host with no GPU
  ansible.builtin.debug:
    msg: This host has no GPU. To measure its CPU, name it in --limit or in gpu_benchmark_hosts.
  when: not __benchmark_wanted

- name: Prepare the suites
  ansible.builtin.include_tasks: steps/install.yml
  vars:
    __benchmark_intent: bench
  when: "'benchmark' in gpu_plan.roles"

- name: Run the suites
  ansible.builtin.include_tasks: steps/measure.yml
  when: __benchmark_wanted and not ansible_check_mode
