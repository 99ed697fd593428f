"""The benchmark suites. Each turns wishes into cases for the host, and the cases' output into results."""
