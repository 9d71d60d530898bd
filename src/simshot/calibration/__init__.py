"""Fitting a simulator's declared parameters to measured rows."""
