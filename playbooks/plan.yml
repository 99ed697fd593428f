---
- name: Look at the hosts and plan  # noqa: run-once[play]
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Look at the host
      bench_site.gpu.gpu_plan:
        intent: "{{ gpu_intent | default('provision') }}"
      register: gpu_plan

    - name: Record the end of the plan
      bench_site.gpu.gpu_record:
        done: plan

    - name: Show the plan
      ansible.builtin.debug:
        msg: "{{ gpu_plan.plan }}"
      when: gpu_run is not defined
