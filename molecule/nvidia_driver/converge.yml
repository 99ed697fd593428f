---
- name: Converge
  hosts: gpu
  gather_facts: false
  roles:
    - bench_site.gpu.nvidia_driver
