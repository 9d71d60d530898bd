"""The README's opening and the scripts in examples/ run as they stand, and do what their pages say."""

import re
import runpy

import matplotlib.pyplot as plt
import numpy as np
import pytest

from tests.manual.pages import blocks, read
from tests.pipeline.project import REPOSITORY

SCRIPTS = sorted((REPOSITORY / "examples").glob("*.py"))


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Run a script in an empty folder, and give its variables."""

    def run(name):
        monkeypatch.chdir(tmp_path)
        variables = runpy.run_path(str(REPOSITORY / "examples" / f"{name}.py"), run_name="__main__")
        plt.close(variables["figure"])
        assert [path.name for path in tmp_path.iterdir()] == [f"{name}.png"]
        return variables

    return run


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def test_the_readme_opens_with_python_that_needs_no_file(tmp_path, monkeypatch, capsys):
    language, text = blocks("README.md")[0]
    assert language == "python"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "first.py").write_text(text, encoding="utf-8")
    found = runpy.run_path("first.py", run_name="__main__")

    header, row = (line.split() for line in capsys.readouterr().out.splitlines())
    assert header == ["conversion", "conversion_low", "conversion_high", "domain"]
    mean, low, high = map(float, row[1:4])
    true, guessed = 0.95 * found["reactor"](95, 4, rate=3), found["reactor"](95, 4, rate=2)
    assert low < true < high and abs(mean - true) < abs(guessed - true) / 4
    assert row[4] == "simulator"


def test_every_script_has_its_section_and_its_picture():
    page = read("docs/examples.md")
    names = [script.stem for script in SCRIPTS]
    assert sorted(re.findall(r"\(\.\./examples/(\w+)\.py\)", page)) == names
    assert sorted(re.findall(r"\(images/(\w+)\.png\)", page)) == names


def test_a_simulator_finds_a_peak_beyond_the_data(example):
    found = example("beyond_the_data")
    temperature, true = found["sweep"].temperature, found["true_yield"](found["sweep"])
    alone, helped = found["predictions"].values()
    among, beyond = temperature.between(62, 76), temperature > 80

    assert rms((alone.B - true)[among]) < 1 and rms((helped.B - true)[among]) < 1
    assert temperature[true.idxmax()] > found["samples"].temperature.max() + 5
    assert abs(temperature[helped.B.idxmax()] - temperature[true.idxmax()]) <= 3
    assert rms((helped.B - true)[beyond]) < rms((alone.B - true)[beyond]) / 3
    wide, narrow = (each.B_high - each.B_low for each in (alone, helped))
    assert wide[among].max() < wide[beyond].mean() / 2 and narrow[among].max() < narrow[beyond].mean() / 2
    assert narrow[beyond].mean() < wide[beyond].mean() / 2
    assert list(helped.domain[temperature >= 70].unique()) == ["plant", "simulator", "outside"]
    assert list(alone.domain[temperature >= 70].unique()) == ["plant", "outside"]


def test_a_calibrated_equation_follows_another_day(example):
    found = example("heated_tank")
    model, tuesday = found["model"], found["tuesday"]
    read_off = tuesday.temperature.to_numpy()

    assert model.process.kind == "dynamic" and found["monday"].temperature.count() == 32
    assert rms(found["predicted"].temperature.to_numpy() - read_off) < 0.5
    assert rms(found["untouched"] - read_off) > 10
    blind = tuesday.assign(temperature=tuesday.temperature[:1])
    np.testing.assert_array_equal(model.predict(blind).temperature, found["predicted"].temperature)
    capacity, loss = model.parameters.loc["capacity"], model.parameters.loc["loss"]
    assert capacity.low < 600 < capacity.high
    assert loss.value > 0.3


def test_fouling_is_noticed_explained_and_learnt(example):
    found = example("fouling")
    check, errors = found["in_march"], found["errors"]

    assert found["in_february"].conclusive and not found["in_february"].drifted
    assert check.drifted and check.outputs["outlet"].since.startswith("2025-03-01")
    assert check.causes[0].value == pytest.approx(10.5, abs=0.3)
    assert errors["first model"][-30:].mean() < -4
    assert rms(errors["updated model"]) < 0.8


def test_suggested_tests_teach_more_than_routine_samples(example):
    found = example("next_tests")
    tests, samples = found["tests"], found["samples"]
    routine, suggested = found["errors"].values()

    assert tests.moisture.isna().all() and len(tests) == 5
    assert tests.air.between(100, 160).all() and tests.feed.between(5, 12).all()
    known = [tests[name].between(samples[name].min(), samples[name].max()) for name in ("air", "feed")]
    assert not (known[0] & known[1]).any()
    assert rms(suggested) < 0.6 * rms(routine)
