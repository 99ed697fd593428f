"""Stand-ins for what the benchmarks need and CI lacks: a GPU behind OpenCL, and TensorFlow's downloads."""
