---
# The suites change nothing as root and hold no lock, but they do not start under another run's.
- name: Take over the lock, and release it
  bench_site.gpu.gpu_lock:
    state: "{{ __benchmark_lock_state }}"
    run: "{{ gpu_plan.run }}"
    take_over: true
  become: "{{ gpu_plan.become }}"
  loop: [held, released]
  loop_control:
    loop_var: __benchmark_lock_state
