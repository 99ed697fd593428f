---
- name: Provision the hosts  # noqa: run-once[play]
  hosts: all
  gather_facts: false
  strategy: free
  vars:
    gpu_plan_reuse: true
  tasks:
    - name: Look at the host
      bench_site.gpu.gpu_plan:
        fresh: true
      register: gpu_plan

    - name: Note whether there is work
      ansible.builtin.set_fact:
        __gpu_had_steps: "{{ gpu_plan.roles | length > 0 }}"

    - name: Set up the NVIDIA driver
      ansible.builtin.include_role:
        name: bench_site.gpu.nvidia_driver
      when: "'nvidia_driver' in gpu_plan.roles"

    - name: Prepare the benchmark suites
      ansible.builtin.include_role:
        name: bench_site.gpu.benchmark
        tasks_from: prepare
      when: "'benchmark' in gpu_plan.roles and not gpu_plan.plan.reboot"

    - name: Record the outcome
      bench_site.gpu.gpu_record:
        status: "{{ 'reboot-needed' if gpu_plan.plan.reboot else 'changed' if __gpu_had_steps | bool else 'ok' }}"
        done: provision
