---
- name: Clear a dead run's lock
  ansible.builtin.include_tasks: steps/take_lock.yml
  when: __benchmark_takes_lock

- name: Run quick
  bench_site.gpu.gpu_suite:
    name: quick
  register: __benchmark_quick
  when: "'quick' in __benchmark_plan.suites"

- name: Run tf_cnn
  bench_site.gpu.gpu_suite:
    name: tf_cnn
  register: __benchmark_tf_cnn
  when: "'tf_cnn' in __benchmark_plan.suites"

- name: Show the results
  ansible.builtin.debug:
    msg: "{{ __benchmark_ran | map(attribute='lines') | flatten }}"

- name: Fail on an invalid result
  bench_site.gpu.gpu_record:
    problems: "{{ __benchmark_ran | map(attribute='problems') | flatten }}"
