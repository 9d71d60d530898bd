"""Supercritical CO2 extraction from a packed bed, after Fonseca, Stuart, Oliveira and Lima (1999)."""

from .simulator import Extraction

__all__ = ["Extraction"]
