---
- name: Provision and verify
  ansible.builtin.import_playbook: provision.yml

- name: Benchmark
  ansible.builtin.import_playbook: bench.yml
