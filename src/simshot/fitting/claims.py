"""What validation can say of the champion, the simulator and the networks, with the range of each claim."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from simshot.fitting.contest import Contest, groups
from simshot.fitting.validation import Comparison
from simshot.models.base import Candidate

CONSTANT = "mean"  # the name of the baseline


def claims(comparison: Comparison, champion: str, candidates: Mapping[str, Candidate]) -> dict[str, Any]:
    """For "constant", "simulator" and "network": the best model with against the best without, or None."""
    fair = {name: candidates[name] for name in comparison.results if name in candidates}
    fair = {name: each for name, each in fair.items() if not comparison.results[name].model.reads_results}

    def sides(trait: str) -> tuple[list[str], list[str]]:
        having = [name for name, each in fair.items() if getattr(each, trait)]
        return having, [name for name in fair if name not in having]

    return {
        "constant": _contest(comparison, [champion], {CONSTANT} & fair.keys() - {champion}),
        "simulator": _contest(comparison, *sides("uses_simulator")),
        "network": _contest(comparison, *sides("is_network")),
    }


def _contest(comparison: Comparison, these: Iterable[str], those: Iterable[str]) -> dict[str, Any] | None:
    first, second = (min(side, key=comparison.loss, default=None) for side in (these, those))
    if first is None or second is None:
        return None
    rows = comparison.labels(first, second)
    spread = [y[np.isfinite(y)].std() or 1.0 if np.isfinite(y).any() else 1.0 for y in rows.targets.T]
    errors = [np.abs(comparison.results[name].held_out - rows.targets) / spread for name in (first, second)]
    found = Contest.between(errors[0], errors[1], groups(comparison.process, rows))
    return {"first": first, "second": second, **asdict(found)}
