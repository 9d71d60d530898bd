"""Glycerin purification from first principles. `flowsheet` joins the units; `plant` is the virtual plant.

Imports inside this package are relative, because a saved model loads its own copy under another name.
"""

from .flowsheet import Glycerin

__all__ = ["Glycerin"]
