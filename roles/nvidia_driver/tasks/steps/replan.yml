---
# A file of its own, because a skipped task would still overwrite gpu_plan.
- name: Look at the host again
  bench_site.gpu.gpu_plan:
    intent: "{{ __nvidia_driver_intent | default('provision') }}"
    fresh: true
  register: gpu_plan  # noqa: var-naming[no-role-prefix]
