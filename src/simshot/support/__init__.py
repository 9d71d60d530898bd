"""Making rows from a simulator: where to sample it, and extending a few measurements with its help."""
