"""Regressions on arrays, which models and calibration are built from. None knows of a simulator."""
