"""Searching for settings. The only code that imports Optuna."""
