"""The model that `fit` and `load` give."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from simshot.api.summary import summary
from simshot.data.load import Source
from simshot.errors import SimshotError
from simshot.predictor import predictor, storage
from simshot.predictor.folder import DATA_FOLDER, DESCRIPTION, own_entries
from simshot.runtime.files import as_json, write_text
from simshot.runtime.progress import say
from simshot.runtime.threads import one_thread

if TYPE_CHECKING:
    from simshot.operating.advice.answer import Advice
    from simshot.operating.drift.check import Check
    from simshot.operating.export.export import Exported

PARAMETER_COLUMNS = ["nominal", "value", "low", "high", "determined"]
CHECKED_ROWS = 200  # on which a saved model must agree with this one


@dataclass(frozen=True, repr=False)
class Predictor(predictor.Predictor):
    """A fitted model, with what its fit found."""

    results: dict[str, Any] | None = None  # the fields of `fitting.results.Results`

    @classmethod
    def around(cls, plain: predictor.Predictor, results: dict[str, Any] | None) -> Self:
        return cls(**_state(plain), results=results)

    def __repr__(self) -> str:
        return summary(self, self.results)

    @property
    def scores(self) -> pd.DataFrame:
        """Every compared model's scores, indexed by (split, model, output), in the process's units."""
        metrics = self._found("scores are in metrics.json")["metrics"]
        rows = {
            (split, model, output): score
            for split in ("test", "validation")
            for model in sorted(metrics[split], key=lambda name: name != self.name)
            for output, score in metrics[split][model].items()
        }
        table = (
            pd.DataFrame.from_dict(rows, orient="index").astype(float).astype({"rows": int, "failed": int})
        )
        return table.rename_axis(["split", "model", "output"]).sort_index(level=0, sort_remaining=False)

    @property
    def parameters(self) -> pd.DataFrame:
        """The simulator's calibrated parameters with their 90% ranges. Empty if the model has none."""
        rows = {}
        if physics := self.model.calibrated():
            declared = physics.simulator.parameters
            rows = {
                name: {"nominal": declared[name].nominal, **each} for name, each in physics.estimates.items()
            }
        return pd.DataFrame(rows.values(), pd.Index(list(rows), name="parameter"), PARAMETER_COLUMNS)

    @property
    def set_aside(self) -> pd.DataFrame:
        """The faults in the data that it did not learn from. A `name` in `screening.keep` puts one back."""
        faults = self._found("list of faults is in report.html")["evaluation"]["set_aside"]
        return pd.DataFrame(faults, columns=["name", "variable", "where", "cause"])

    def advise(self, data: Source | Sequence[Source], targets: Mapping[str, float] | None = None) -> "Advice":
        """Sensitivities and set-points from the latest rows; with `targets`, those that reach them."""
        from simshot.operating.advice.advise import advise

        return advise(self, data, targets=targets)

    def check(self, data: Source | Sequence[Source]) -> "Check":
        """Compare the results in `data` with the model: has the plant drifted, since when, and why?"""
        from simshot.operating.drift.check import check

        return check(self, data)

    def update(self, data: Source | Sequence[Source]) -> Self:
        """A model that has also learnt the results in `data`. This one stays as it is."""
        from simshot.operating.update.account import account, updated_results
        from simshot.operating.update.update import update

        with one_thread():
            found = update(self, data)
        if not found:
            say("The model has already learnt every one of these results, and stays as it is.")
            return self
        say(*account(self.results, self, found))
        return self.around(found.predictor, self.results and updated_results(self.results, self, found))

    def suggest(self, count: int, among: Source | None = None, problem: str | None = None) -> pd.DataFrame:
        """The next tests to make, as a table to fill in and hand to `update`."""
        from simshot.operating.planning.suggest import suggest

        return suggest(self, count, among, problem)

    def export(self, path: str | Path) -> "Exported":
        """Write a model that needs no Python: an .onnx file, or an .xlsx workbook with live formulas."""
        from simshot.operating.export.export import export

        return export(self, Path(path).expanduser())

    def save(self, folder: str | Path) -> None:
        """Write a model folder, for `simshot.load`, the commands and MLflow. Other files there are kept."""
        from simshot.tracking.folder import save_model

        folder, plain = Path(folder).expanduser(), predictor.Predictor(**_state(self))
        taken = [] if (folder / DATA_FOLDER / DESCRIPTION).is_file() else own_entries(folder)
        if folder.is_file() or taken:
            raise SimshotError(
                f"simshot did not write '{folder / taken[0] if taken else folder}' and will not replace it. "
                "Choose another folder."
            )
        _check_copy(plain)
        save_model(plain, self.results, folder.resolve())

    def report(self, path: str | Path) -> None:
        """Write the report, as one HTML file."""
        from simshot.operating.advice.advise import advise_rows
        from simshot.report.page import render
        from simshot.report.results import Results

        found, path = self._found("report is report.html"), Path(path).expanduser()
        if path.is_dir():
            raise SimshotError(f"'{path}' is a folder. Name a file, such as report.html.")
        advice = as_json(asdict(advise_rows(self, found["latest"])))
        write_text(path, render(Results(**found, predictor=self, advice=advice)))

    def _found(self, where: str) -> dict[str, Any]:
        if self.results is None:
            raise SimshotError(
                f"This model's folder does not hold what its fit found. Its {where}, from its run."
            )
        return self.results


def _state(model: predictor.Predictor) -> dict[str, Any]:
    return {field.name: getattr(model, field.name) for field in fields(predictor.Predictor)}


def _check_copy(model: predictor.Predictor) -> None:
    """A saved simulator is built again from its source and its constructor's arguments, which may not do."""
    if not (model.rows and model.simulator):
        return
    rows, name = model.rows[:CHECKED_ROWS], type(model.simulator).__name__
    remedy = (
        "Define it in a .py file, let its constructor's arguments alone decide how it behaves, and fit again."
    )
    with tempfile.TemporaryDirectory() as folder:
        storage.save(model, Path(folder))
        try:
            copied = storage.load(Path(folder)).predict_rows(rows).mean
        except Exception as error:
            raise SimshotError(f"A saved copy of {name} does not run ({error!r}). {remedy}") from error
    if not np.allclose(copied, model.predict_rows(rows).mean, rtol=1e-9, atol=0, equal_nan=True):
        raise SimshotError(
            f"A saved copy of {name} gives other results than the one that was fitted. {remedy}"
        )
