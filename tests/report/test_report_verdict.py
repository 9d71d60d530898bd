from dataclasses import replace

import numpy as np
import pytest
import yaml
from simshot.report.glossary import DESCRIPTIONS

from simshot.config.project import TEMPLATE
from simshot.report.verdict import verdict


def words(results):
    return " ".join(f"{each.answer} {each.detail}" for each in verdict(results).blocks)


def contest(results, validation, test=None):
    """The same run, as if it had a simulator and these models had these errors."""
    test, plain = test or validation, ("ridge", "lstm")
    models = {
        name: {"loss": loss, "uses_simulator": name not in plain, "contender": name != "average"}
        for name, loss in validation.items()
    }
    ((output, score),) = results.test_scores.items()
    return replace(
        results,
        support_about={"source": "simulator"},
        selection={"champion": next(iter(models)), "models": models},
        metrics={"test": {name: {output: score | {"rmse": rmse}} for name, rmse in test.items()}},
    )


def test_it_gives_the_error_in_plant_units_and_says_what_was_registered(odd):
    ((output, score),) = odd.test_scores.items()
    text = words(odd)
    assert f"error in {output} is {score['rmse']:.3g} <i>%." in text
    assert "There is no simulator." in text
    assert "was refitted with the held-out rows" in text
    assert "not refitted" in words(replace(odd, query_about=odd.query_about | {"refit": False}))


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ({"calibrated": 0.1, "simulator": 0.9, "ridge": 0.2}, "The simulator helped."),
        ({"calibrated": 0.1, "ridge": 0.2}, "(calibrated) had 50% less error than the best without (ridge)"),
        ({"calibrated": 0.1, "ridge": 0.102}, "The simulator made no clear difference."),
        ({"ridge": 0.1, "calibrated": 0.3}, "The simulator misleads"),
        ({"ridge": 0.1, "calibrated": 0.3, "average": 0.05}, "The simulator misleads"),
        ({"ridge": 0.1, "average": 0.05}, "The baseline average validated better"),
        ({"calibrated": 0.1}, "Whether the simulator helps is not known."),
        ({"calibrated": 0.0, "ridge": 0.0}, "had the same error as"),
        ({"fsl_lstm": 0.1, "ridge": 0.2}, "The neural network earned its place."),
        ({"fsl_lstm": 0.1, "lstm": 0.5, "ridge": 0.101}, "a simpler model is as good"),
        ({"ridge": 0.1, "lstm": 0.5}, "(lstm) had 5 times the error of the best without (ridge)"),
    ],
)
def test_comparisons_follow_the_validation_errors(odd, errors, expected):
    assert expected in words(contest(odd, errors))


def test_test_rows_may_disagree_but_do_not_decide(odd):
    text = words(contest(odd, {"calibrated": 0.1, "ridge": 0.2}, {"calibrated": 0.3, "ridge": 0.2}))
    assert "The simulator helped." in text
    assert "The test rows disagree: there it had 50% more error than ridge." in text


@pytest.mark.parametrize(("offset", "too_few"), [(0.0, False), (5.0, True)])
def test_errors_that_share_an_offset_are_too_few_to_know_the_coverage(odd, offset, too_few):
    (output,) = odd.process.outputs
    rows = np.arange(len(odd.test)).repeat(20)
    errors = offset + np.random.default_rng(0).normal(size=len(rows))
    predictions = odd.predictions.iloc[rows].assign(**{output: odd.measured(output)[rows] + errors})
    text = words(replace(odd, test=odd.test[rows], predictions=predictions))
    assert ("too few independent samples" in text) == too_few


def test_every_built_in_candidate_is_described():
    files = (TEMPLATE / "conf" / "candidates").glob("*.yaml")
    names = {name for file in files for name in yaml.safe_load(file.read_text(encoding="utf-8"))}
    assert names | {"average"} == set(DESCRIPTIONS)
