"""Composing and checking the settings. The only code that imports Hydra."""
