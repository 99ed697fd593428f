---
- name: Save the present driver and set up the switch
  bench_site.gpu.nvidia_runfile:
    operation: arm
  when: "'switch' in __nvidia_driver_actions"

- name: Write the driver's settings
  bench_site.gpu.nvidia_runfile:
    operation: configure
  when: "'configure' in __nvidia_driver_actions"

- name: Build the missing kernel modules
  bench_site.gpu.nvidia_runfile:
    operation: build
  when: "'build' in __nvidia_driver_actions"

- name: Rebuild the initramfs
  bench_site.gpu.nvidia_runfile:
    operation: initramfs
  when: "'initramfs' in __nvidia_driver_actions"

- name: Load the driver
  bench_site.gpu.nvidia_runfile:
    operation: load
  when: "'load' in __nvidia_driver_actions"

- name: Check once more that a reboot ends nobody's work
  ansible.builtin.include_tasks: steps/replan.yml
  when: "'reboot' in __nvidia_driver_actions"

- name: Stop short of the reboot
  bench_site.gpu.gpu_record:
    status: reboot-needed
    problems: "{{ gpu_plan.problems | selectattr('code', 'eq', 'reboot-by-hand') | list or [__nvidia_driver_unasked] }}"
  vars:
    __nvidia_driver_unasked:
      code: reboot-by-hand
      severity: warning
      message: The host needs a reboot.
      fix: "Reboot it and run again, or set gpu_reboot: true."
  when: __nvidia_driver_waits | bool

- name: Carry on
  ansible.builtin.include_tasks: steps/finish.yml
  when: not __nvidia_driver_waits | bool
