"""Scores, validation, intervals and the domain of a model."""
