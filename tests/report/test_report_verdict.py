from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import simshot
from simshot.report import scores
from simshot.report.blocks import Statement, Table
from simshot.report.claims import network_claim
from simshot.report.simulator import simulator
from simshot.report.standing import Accuracy, Standing
from simshot.report.verdict import verdict


def words(results):
    blocks = [*verdict(results).blocks, *simulator(results).blocks, *network_claim(results)]
    return " ".join(f"{each.answer} {each.detail}" for each in blocks if isinstance(each, Statement))


def claiming(results, kind, low, high, on_test=None):
    """The same run, as if it had a simulator, and model a's error over b's had this range in validation."""
    ratio = (low * high) ** 0.5
    claim = {"first": "a", "second": "b", "ratio": ratio, "low": low, "high": high}
    ((output, score),) = results.test_scores.items()
    errors = {name: {output: score | {"rmse": rmse}} for name, rmse in (("a", on_test or ratio), ("b", 1))}
    models = results.selection["models"] | {"a": {"description": "a fine model"}, "b": {"description": ""}}
    claims = dict.fromkeys(results.selection["claims"]) | {kind: claim}
    return replace(
        results,
        support_about={"source": "simulator", "notes": []},
        selection=results.selection | {"models": models, "claims": claims},
        metrics=results.metrics | {"test": results.metrics["test"] | errors},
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
        ("constant", 0.8, 1.1, "does not show it to be clearly better than a constant"),
        ("constant", 1.1, 1.5, "worse than a constant"),
    ],
)
def test_only_what_exceeds_the_noise_is_claimed(odd, kind, low, high, expected):
    assert expected in words(claiming(odd, kind, low, high))


def test_models_are_named_in_plain_words_if_they_have_any(odd):
    assert "This compares a fine model (a) with b." in words(claiming(odd, "simulator", 0.4, 0.7))
    chosen = scores.models(odd).blocks[0]
    assert "a Gaussian process (gaussian_process)" in chosen.answer + chosen.detail


def test_a_claim_that_the_test_rows_reverse_is_not_made(odd):
    text = words(claiming(odd, "simulator", 0.4, 0.7, on_test=1.5))
    assert "The simulator helped." not in text
    assert "The test rows disagree: there it had 150%, by RMSE." in text
    assert "by mean absolute error with the largest errors capped" in text


def test_pure_noise_is_called_no_better_than_a_constant(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "b", "y"])
    simshot.fit(table, "y", settings={"workers.count": 1}).report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<strong>Do not use</strong>" in text and "Change nothing on this model" in text


@pytest.mark.parametrize(("offset", "too_few"), [(0.0, False), (5.0, True)])
def test_errors_that_share_an_offset_are_too_few_to_know_the_coverage(odd, offset, too_few):
    (output,) = odd.process.outputs
    rows = np.arange(len(odd.test)).repeat(20)
    errors = offset + np.random.default_rng(0).normal(size=len(rows))
    predictions = {name: values[rows] for name, values in odd.predictions.items()}
    predictions[output] = odd.measured(output)[rows] + errors
    text = words(replace(odd, test=odd.test[rows], predictions=predictions))
    assert ("too few independent samples" in text) == too_few


def erring(results, errors, coverage=0.9):
    """The same run, with these errors on as many test rows."""
    ((output, score),) = results.test_scores.items()
    rows = np.arange(len(errors)) % len(results.test)
    score = score | {"rmse": float(np.sqrt(np.mean(errors**2))), "coverage": coverage}
    return replace(
        results,
        test=results.test[rows],
        predictions={output: results.measured(output)[rows] + errors},
        metrics=results.metrics | {"test": results.metrics["test"] | {results.champion: {output: score}}},
    )


NOISE = np.random.default_rng(0).normal(0, 0.1, 100)


@pytest.mark.parametrize(
    ("errors", "coverage", "grade", "reason"),
    [
        (NOISE, 0.9, "Use", "clearly better"),
        (NOISE + 0.1, 0.9, "Use with care", "too high"),
        (NOISE - 0.1, 0.9, "Use with care", "too low"),
        (NOISE, 0.6, "Use with care", "too narrow"),
        (np.array([0.3, -0.1, 0.2]), 2 / 3, "Use", "clearly better"),  # three rows show neither
    ],
)
def test_a_bias_or_a_narrow_range_counts_only_beyond_the_noise(odd, errors, coverage, grade, reason):
    standing = Standing.of(erring(odd, errors, coverage))
    assert standing.grade == grade
    assert reason in standing.reasons[0]


@pytest.mark.parametrize(("memory", "most"), [(0.0, 0.08), (0.8, 0.15)])
def test_noise_rarely_passes_for_a_bias_even_if_it_wanders(odd, memory, most):
    shocks = np.random.default_rng(0).normal(0, 0.1, (200, 100))
    histories = lfilter([1], [1, -memory], shocks, axis=1)
    (output,) = odd.process.outputs
    assert np.mean([Accuracy.of(erring(odd, errors), output).bias != 0 for errors in histories]) <= most


@pytest.mark.parametrize(("errors", "grade"), [(NOISE, "Use with care"), (100 * NOISE, "Do not use")])
def test_a_good_test_is_weighed_against_an_unclear_validation(odd, errors, grade):
    assert Standing.of(erring(claiming(odd, "constant", 0.5, 1.2), errors)).grade == grade


def test_a_small_lucky_test_does_not_stand_alone(odd):
    (output,) = odd.process.outputs
    validated = odd.metrics["validation"][odd.champion][output]["rmse"]
    assert Accuracy.of(erring(odd, NOISE[:5] / 10), output).wider_error == validated
    assert Accuracy.of(erring(odd, NOISE / 10), output).wider_error == 0


def test_an_emulator_is_shown_with_its_error_and_its_failures(odd):
    ((output, score),) = odd.test_scores.items()
    emulator = {"calls": 200, "failed": 3, "reason": "it timed out", "errors": {output: 0.02, "other": 1.0}}
    results = replace(odd, support_about={"source": "simulator", "notes": [], "emulator": emulator})
    assert "200 simulated cases. 3 failed, the first because it timed out." in words(results)
    (table,) = [each for each in simulator(results).blocks if isinstance(each, Table)]
    assert [row[1:] for row in table.rows] == [[0.02, score["rmse"]], [1.0, None]]
