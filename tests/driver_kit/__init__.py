"""Helpers for the tests of the NVIDIA driver's planner and role."""
