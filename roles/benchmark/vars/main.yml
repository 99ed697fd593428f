---
__benchmark_plan: "{{ gpu_plan.details.benchmark }}"
__benchmark_listed: >-
  {{ [gpu_benchmark_hosts | default([], true), ansible_limit | default('', true)] | flatten | join(',') }}
# A limit may also be split by colons, which the names of IPv6 hosts contain.
__benchmark_names: >-
  {{ __benchmark_listed.split(',') + __benchmark_listed.replace(':', ' ').replace(',', ' ').split() }}
__benchmark_wanted: "{{ gpu_plan.bench_site.benchmark or gpu_plan.local or inventory_hostname in __benchmark_names }}"
__benchmark_ran: "{{ [__benchmark_quick, __benchmark_tf_cnn] | selectattr('lines', 'defined') | list }}"
__benchmark_takes_lock: >-
  {{ gpu_plan.wishes.gpu_take_lock and gpu_plan.facts.lock is mapping and gpu_plan.facts.lock.id != gpu_plan.run.id }}
