---
- name: Refresh the package lists  # noqa: ignore-errors
  ansible.builtin.apt:
    update_cache: true
    update_cache_retries: 2
    lock_timeout: "{{ __nvidia_driver_lock_timeout }}"
  ignore_errors: true  # One broken source need not stop packages from the others.

- name: Install the kernel's headers and the build tools
  block:
    - name: Install the build packages
      ansible.builtin.apt:
        name: "{{ __nvidia_driver_packages.headers + __nvidia_driver_packages.tools }}"
        install_recommends: false
        fail_on_autoremove: true
        lock_timeout: "{{ __nvidia_driver_lock_timeout }}"
      environment:
        NEEDRESTART_SUSPEND: "1"  # Ubuntu would otherwise restart services, and their jobs with them.
  rescue:
    - name: Name the cause
      ansible.builtin.include_tasks: steps/packages_failed.yml

- name: Have kernel updates bring their headers  # noqa: ignore-errors
  ansible.builtin.apt:
    name: "{{ __nvidia_driver_packages.optional }}"
    install_recommends: false
    fail_on_autoremove: true
    lock_timeout: "{{ __nvidia_driver_lock_timeout }}"
  environment:
    NEEDRESTART_SUSPEND: "1"
  ignore_errors: true  # Where the archive has dropped that version, the plan warns.
  when: __nvidia_driver_packages.optional | length > 0
