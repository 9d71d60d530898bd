"""What a predictor says of some rows."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from simshot.data.rows import Array
from simshot.process import Process
from simshot.runtime.words import agreeing, count

MOST_NAMED = 3
BEYOND_THE_LABELS = {
    "simulator": ("rests on the simulator alone", "rest on the simulator alone"),
    "outside": ("is an extrapolation", "are extrapolations"),
}


@dataclass(frozen=True)
class Prediction:
    """Each array is (rows, outputs), except the last two, which are (rows,)."""

    mean: Array
    low: Array
    high: Array
    domain: Array
    at_fault: Array  # the coordinate that most keeps a row from the domain 'plant', or -1

    def __getitem__(self, index: Array) -> Self:
        return type(self)(*(part[index] for part in vars(self).values()))

    def columns(self, process: Process) -> dict[str, Array]:
        parts = {"": self.mean, "_low": self.low, "_high": self.high}
        named = {
            name + suffix: values[:, output]
            for output, name in enumerate(process.outputs)
            for suffix, values in parts.items()
        }
        return named | {"domain": self.domain}

    @staticmethod
    def coordinate_names(process: Process) -> list[str]:
        """What `at_fault` points at. The levels of a column of text share its name."""
        texts = {name: tag for tag, levels in process.levels.items() for name in levels}
        return [*(texts.get(name, name) for name in process.inputs), str(process.time)]

    def departures(self, process: Process) -> list[str]:
        """In words, how many rows lie beyond the labels, and in which inputs."""
        names, notes = self.coordinate_names(process), []
        for domain, meanings in BEYOND_THE_LABELS.items():
            if counts := Counter(self.at_fault[self.domain == domain].tolist()):
                causes = ", ".join(
                    f"{names[column]} in {count(n, 'row')}" for column, n in counts.most_common(MOST_NAMED)
                )
                meaning = agreeing(counts.total(), *meanings)
                notes.append(
                    f"{counts.total():,} of {count(len(self.domain), 'row')} {meaning} (domain '{domain}'). "
                    f"Beyond what the labels cover: {causes}{', and others' * (len(counts) > MOST_NAMED)}."
                )
        return notes
