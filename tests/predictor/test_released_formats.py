"""Models that a release stored must open in every later one. Never regenerate these archives."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import simshot


@pytest.mark.parametrize("name", ["tanks", "extraction"])
def test_format_1_still_predicts_what_it_did(tmp_path, name):
    """Each is an average of every kind of model that suits the process, fitted to synthetic rows."""
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    folder = tmp_path / name
    predicted = simshot.load(folder).predict(folder / "rows.csv")
    pd.testing.assert_frame_equal(
        predicted, pd.read_csv(folder / "expected.csv", dtype={"run": str}), check_dtype=False, rtol=1e-4
    )
