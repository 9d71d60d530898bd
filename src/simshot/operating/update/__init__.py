"""Letting a finished model learn from new results."""
