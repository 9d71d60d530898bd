"""Measurements behind docs/benchmarks.md. `python -m benchmarks [NAME …]` runs them and rewrites it."""
