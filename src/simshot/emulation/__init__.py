"""Standing in for a simulator that is slow, or is only a table of cases."""
