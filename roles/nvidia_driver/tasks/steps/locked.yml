---
- name: Keep what the lock needs, whatever becomes of the plan
  ansible.builtin.set_fact:
    __nvidia_driver_become: "{{ gpu_plan.become }}"
    __nvidia_driver_run: "{{ gpu_plan.run }}"

- name: Work as root
  become: "{{ __nvidia_driver_become }}"
  block:
    - name: Plan again as root
      ansible.builtin.include_tasks: steps/replan.yml
      when: gpu_plan.facts.privilege == 'none'

    - name: Lock the host
      bench_site.gpu.gpu_lock:
        run: "{{ __nvidia_driver_run }}"
        take_over: "{{ gpu_plan.wishes.gpu_take_lock }}"

    - name: Hold the lock until the end, whatever happens
      block:
        - name: Carry out the steps
          module_defaults:
            bench_site.gpu.nvidia_runfile:
              plan: "{{ __nvidia_driver_plan }}"
          block:
            - name: Call off the earlier switch
              bench_site.gpu.nvidia_runfile:
                operation: disarm
              when: "'disarm' in __nvidia_driver_actions"

            - name: Prepare
              ansible.builtin.include_tasks: steps/prepare.yml
              when: "'prepare' in __nvidia_driver_parts"

            - name: Change
              ansible.builtin.include_tasks: steps/change.yml
              when: "'change' in __nvidia_driver_parts"
      always:
        - name: Unlock the host
          bench_site.gpu.gpu_lock:
            state: released
            run: "{{ __nvidia_driver_run }}"
