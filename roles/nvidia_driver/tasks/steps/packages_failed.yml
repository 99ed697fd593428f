---
- name: Report the packages that could not be installed
  bench_site.gpu.gpu_record:
    failure: "{{ ansible_failed_result }}"
    problems:
      - "{{ __nvidia_driver_no_headers if __nvidia_driver_lacks_headers | bool else __nvidia_driver_no_tools }}"
  vars:
    __nvidia_driver_said: >-
      {{ ansible_failed_result.msg | default('') }} {{ ansible_failed_result.failures | default('') }}
    __nvidia_driver_lacks_headers: >-
      {{ __nvidia_driver_said is search('No package (matching )?.?(linux-headers|kernel-)') }}
    __nvidia_driver_no_headers:
      code: headers-unavailable
      severity: error
      message: The kernel's headers are neither installed nor in any repository, so no driver can be built.
      fix: Add an archive repository that has them, or update the kernel and reboot first.
    __nvidia_driver_no_tools:
      code: packages-failed
      severity: error
      message: The build packages could not be installed.
      fix: Repair the host's repositories, or wait for its package manager. On RHEL, DKMS needs EPEL.
