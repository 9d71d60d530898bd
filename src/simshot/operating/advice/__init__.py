"""Sensitivities and set-point search."""
