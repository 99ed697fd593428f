---
__benchmark_plan: "{{ gpu_plan.details.benchmark }}"
__benchmark_wanted: "{{ gpu_plan.bench_site.benchmark }}"
__benchmark_ran: "{{ [__benchmark_quick, __benchmark_tf_cnn] | selectattr('lines', 'defined') | list }}"
__benchmark_takes_lock: >-
  {{ gpu_plan.wishes.gpu_take_lock and gpu_plan.facts.lock is mapping and gpu_plan.facts.lock.id != gpu_plan.run.id }}
