from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot.report.verdict import verdict


def words(results):
    return " ".join(f"{each.answer} {each.detail}" for each in verdict(results).blocks)


def claiming(results, kind, low, high, on_test=None):
    """The same run, as if it had a simulator, and model a's error over b's had this range in validation."""
    ratio = (low * high) ** 0.5
    claim = {"first": "a", "second": "b", "ratio": ratio, "low": low, "high": high}
    ((output, score),) = results.test_scores.items()
    errors = {name: {output: score | {"rmse": rmse}} for name, rmse in (("a", on_test or ratio), ("b", 1))}
    return replace(
        results,
        support_about={"source": "simulator"},
        selection=results.selection | {"claims": dict.fromkeys(results.selection["claims"]) | {kind: claim}},
        metrics={"test": results.metrics["test"] | errors},
    )


def test_it_gives_the_error_in_plant_units_and_says_what_was_registered(odd):
    ((output, score),) = odd.test_scores.items()
    text = words(odd)
    assert f"error in {output} is {score['rmse']:.3g} <i>%." in text
    assert "There is no simulator." in text
    assert "was refitted with the held-out rows" in text
    assert "not refitted" in words(replace(odd, query_about=odd.query_about | {"refit": False}))


@pytest.mark.parametrize(
    ("kind", "low", "high", "expected"),
    [
        ("simulator", 0.4, 0.7, "The simulator helped."),
        ("simulator", 0.7, 1.1, "The simulator made no clear difference."),
        ("simulator", 1.2, 3.0, "The simulator misleads"),
        ("network", 0.4, 0.7, "Whether the simulator helps is not known."),
        ("network", 0.4, 0.7, "The neural network earned its place."),
        ("network", 0.8, 1.1, "a simpler model may be as good"),
        ("constant", 0.8, 1.1, "not clearly better than a constant"),
        ("constant", 1.1, 1.5, "worse than a constant"),
    ],
)
def test_only_what_exceeds_the_noise_is_claimed(odd, kind, low, high, expected):
    assert expected in words(claiming(odd, kind, low, high))


def test_a_claim_that_the_test_rows_reverse_is_not_made(odd):
    text = words(claiming(odd, "simulator", 0.4, 0.7, on_test=1.5))
    assert "The simulator helped." not in text
    assert "The test rows disagree: there it had 150%." in text


def test_pure_noise_is_called_no_better_than_a_constant(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "b", "y"])
    simshot.fit(table, "y", settings={"workers.count": 1}).report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "do not rely on it" in text or "The model is a constant" in text


@pytest.mark.parametrize(("offset", "too_few"), [(0.0, False), (5.0, True)])
def test_errors_that_share_an_offset_are_too_few_to_know_the_coverage(odd, offset, too_few):
    (output,) = odd.process.outputs
    rows = np.arange(len(odd.test)).repeat(20)
    errors = offset + np.random.default_rng(0).normal(size=len(rows))
    predictions = {name: values[rows] for name, values in odd.predictions.items()}
    predictions[output] = odd.measured(output)[rows] + errors
    text = words(replace(odd, test=odd.test[rows], predictions=predictions))
    assert ("too few independent samples" in text) == too_few
