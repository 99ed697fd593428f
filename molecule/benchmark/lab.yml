---
hosts:
  node: {image: bare}
vars:
  ansible_user: admin
  gpu_benchmark_hosts: [node]
  benchmark_suites: [quick, tf_cnn]
  benchmark_tf_version: "2.20"
  benchmark_tf_cnn_source: "{{ lab_mirror_folder }}/benchmarks.tar.gz"
  benchmark_pip_wheels: /home/admin/wheels
