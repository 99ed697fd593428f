---
- name: Verify the driver
  bench_site.gpu.gpu_plan:
    intent: "{{ __nvidia_driver_intent | default('provision') }}"
    fresh: true
    done: nvidia_driver
  register: gpu_plan  # noqa: var-naming[no-role-prefix]
