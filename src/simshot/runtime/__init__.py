"""Plumbing that knows nothing of processes: workers, signals, atomic files and import closures."""
