"""Whether a new version should replace the champion."""

from simshot.operating.promotion.judging import Decision, judge

__all__ = ["Decision", "judge"]
