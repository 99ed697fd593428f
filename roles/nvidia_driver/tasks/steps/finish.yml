---
- name: Reboot and return
  when: "'reboot' in __nvidia_driver_actions"
  block:
    - name: Reboot
      ansible.builtin.reboot:
        reboot_timeout: "{{ gpu_plan.wishes.gpu_reboot_timeout }}"
        msg: bench-site is changing the NVIDIA driver
  rescue:
    - name: Report the lost host
      bench_site.gpu.gpu_record:
        failure: "{{ ansible_failed_result }}"
        problems:
          - code: reboot-failed
            severity: error
            message: The host did not come back from its reboot, so its state is unknown.
            fix: Look at its console. If it is only slow, raise gpu_reboot_timeout; then run again with --take-lock.

- name: Switch the driver
  bench_site.gpu.nvidia_runfile:
    operation: finish
  when: __nvidia_driver_plan.at_boot or 'switch' in __nvidia_driver_actions or 'finish' in __nvidia_driver_actions

- name: Start the driver's services
  bench_site.gpu.nvidia_runfile:
    operation: services
  when: "'services' in __nvidia_driver_actions"

- name: Delete the role's files
  bench_site.gpu.nvidia_runfile:
    operation: clean
  when: "'clean' in __nvidia_driver_actions"

- name: Verify
  ansible.builtin.include_tasks: verify.yml
