"""Comparing new results with a model."""
