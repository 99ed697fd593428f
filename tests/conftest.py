import bench_site  # noqa: F401  (mounts the collection's code as bench_site_gpu)
