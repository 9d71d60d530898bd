"""The one way to fit, in memory. The stages call its steps one at a time, and `whole` calls them all.

In order: `query`, `stand_in` (with `support`), `pretraining`, `tuning`, `selection`, `evaluation`.
"""
