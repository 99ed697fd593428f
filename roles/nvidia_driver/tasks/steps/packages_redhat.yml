---
- name: Install the kernel's headers and the build tools
  block:
    - name: Install the kernel's headers
      ansible.builtin.package:
        use: "{{ gpu_plan.facts.os.package_manager }}"
        name: "{{ __nvidia_driver_packages.headers }}"
        lock_timeout: "{{ __nvidia_driver_lock_timeout }}"
      when: __nvidia_driver_packages.headers | length > 0

    - name: Install EPEL, which has DKMS
      ansible.builtin.package:
        use: "{{ gpu_plan.facts.os.package_manager }}"
        name: "{{ __nvidia_driver_packages.repositories }}"
        lock_timeout: "{{ __nvidia_driver_lock_timeout }}"
      when: __nvidia_driver_packages.repositories | length > 0

    - name: Install the build tools
      ansible.builtin.package:
        use: "{{ gpu_plan.facts.os.package_manager }}"
        name: "{{ __nvidia_driver_packages.tools }}"
        lock_timeout: "{{ __nvidia_driver_lock_timeout }}"
        exclude: [kernel, kernel-core, "kernel-modules*"]  # EPEL's DKMS would otherwise bring the newest kernel.
      when: __nvidia_driver_packages.tools | length > 0
  rescue:
    - name: Name the cause
      ansible.builtin.include_tasks: steps/packages_failed.yml
