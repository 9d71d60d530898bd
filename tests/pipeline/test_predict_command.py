"""`simshot predict`, on a model whose project is gone."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.pipeline.project import Project, plant_rows

PREDICT = ("simshot", "predict", "model", "rows.csv", "--output", "result.csv")


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """A copy of a model that calls the user's simulator, and what it predicted at home."""
    folder = tmp_path_factory.mktemp("shipped")
    home = Project(folder / "home").with_reactor()
    # The simulator now needs a second module of the user's.
    (home / "kinetics.py").write_text("SLOPE = 0.04\n")
    home.edit("reactor.py", "import numpy as np\n", "import numpy as np\nfrom kinetics import SLOPE\n")
    home.edit("reactor.py", "0.04", "SLOPE")
    home.run_here("model=calibrated", "out=.")
    plant_rows(12, seed=1).to_csv(home / "rows.csv", index=False)
    home.call(*PREDICT)
    for name in ("model", "rows.csv", "result.csv"):
        shutil.move(home / name, folder / name)
    shutil.rmtree(home.root)
    return folder


@pytest.fixture
def elsewhere(project, shipped):
    shutil.copytree(shipped / "model", project / "model")
    shutil.copy(shipped / "rows.csv", project.root)
    return project


def test_a_copied_model_predicts_the_same_without_its_project(elsewhere, shipped):
    (elsewhere / "kinetics.py").write_text("SLOPE = -1\n")  # a namesake must not be used
    before = elsewhere.digest("model")
    elsewhere.call(*PREDICT)

    assert (elsewhere / "result.csv").read_bytes() == (shipped / "result.csv").read_bytes()
    assert elsewhere.digest("model") == before
    result = pd.read_csv(elsewhere / "result.csv")
    assert list(result) == ["conversion", "conversion_low", "conversion_high", "domain"]
    np.testing.assert_allclose(result["conversion"], plant_rows(12, seed=1)["conversion"], atol=3)


def test_measured_outputs_never_change_a_prediction(elsewhere, shipped):
    plant_rows(12, seed=1).assign(conversion=5.0).to_csv(elsewhere / "rows.csv", index=False)
    elsewhere.call(*PREDICT)
    assert (elsewhere / "result.csv").read_bytes() == (shipped / "result.csv").read_bytes()


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (None, "rows.csv"),
        ("temperature,conversion\n70,50\n", "feed"),
        ("temperature,feed\nBad,\nBad,\n", "feed"),
        ("temperature,feed\n", "rows.csv"),
    ],
    ids=["missing file", "missing column", "blank input", "no rows"],
)
def test_bad_input_gets_one_message_and_no_output(elsewhere, content, named):
    (elsewhere / "rows.csv").unlink()
    if content:
        (elsewhere / "rows.csv").write_text(content)
    assert named in elsewhere.refusal(*PREDICT)
    assert not list(elsewhere.root.glob("*result*"))


def test_an_unknown_option_is_named(elsewhere):
    assert "--outptu" in elsewhere.refusal(*PREDICT, "--outptu")
    assert not (elsewhere / "result.csv").exists()


def test_the_output_replaces_neither_the_input_nor_a_pipe(elsewhere):
    before = elsewhere.digest("rows.csv")
    os.mkfifo(elsewhere / "pipe")
    for output in ("./rows.csv", "pipe", "model"):
        assert output.removeprefix("./") in elsewhere.refusal(*PREDICT[:-1], output)
    assert elsewhere.digest("rows.csv") == before
    assert (elsewhere / "pipe").is_fifo()


def test_a_half_copied_model_is_called_damaged(elsewhere):
    os.truncate(elsewhere / "model/data/simshot.json", 100)
    assert "damaged" in elsewhere.refusal(*PREDICT)
