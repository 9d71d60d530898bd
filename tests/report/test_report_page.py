import re
import shutil
from base64 import b64decode
from dataclasses import asdict, replace
from xml.etree import ElementTree

import numpy as np
import pytest

from simshot.data.rows import Rows
from simshot.process import Process
from simshot.report import advice, curves, predictions, training
from simshot.report.blocks import Gallery, Statement, Table, number
from simshot.report.chart import Chart, styled
from simshot.report.front import Front
from simshot.report.page import render
from simshot.stages import layout
from tests.advice.toy import advice_at, least_heat, reactor

BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def texts(svg):
    return [each.text.strip() for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def chart_texts(page):
    return [texts(b64decode(svg)) for svg in re.findall(r'base64,([^"]+)', page)]


def of_kind(kind, section):
    return [block for block in section.blocks if isinstance(block, kind)]


@pytest.fixture(autouse=True)
def _styled():
    with styled():
        yield


def test_in_a_browser_nothing_is_fetched_and_odd_names_stay_text(odd_job):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    address, requests, messages = (odd_job.out / layout.REPORT).as_uri(), [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        # Without the page's own policy, which would hide a request from this test.
        page = browser.new_page(viewport={"width": 380, "height": 800}, bypass_csp=True, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(address)
        text = page.inner_text("body")
        assert page.title() == "odd: simshot report"
        assert page.locator("script, link, b, i, u, img:not([src^='data:'])").count() == 0
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        page.set_viewport_size({"width": 1366, "height": 650})
        assert page.evaluate("document.querySelector('#verdict').getBoundingClientRect().bottom") <= 650
    assert widths and min(widths) > 0
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert not messages
    for expected in (*odd_job.process.variables, odd_job.process.note, "<u>best"):
        assert expected in text


def test_the_same_results_give_the_same_bytes(odd_job, odd):
    assert render(odd).encode() == (odd_job.out / layout.REPORT).read_bytes()


def first_screen(page):
    return page[page.index('id="verdict"') : page.index("<nav")]


def test_the_first_screen_has_what_a_manager_needs_and_machine_learning_comes_last(odd_job, odd):
    page = (odd_job.out / layout.REPORT).read_text(encoding="utf-8")
    front, ((_, score),) = first_screen(page), odd.test_scores.items()
    for expected in (
        "<strong>Use</strong>",
        f"± {score['rmse']:.2g}",
        "as a trial only",
        "No result was set",
    ):
        assert expected in front
    assert (front.count("<img"), front.count("Run at")) == (1, 3)
    assert set(re.findall(r'href="#([^"]+)', page)) <= set(re.findall(r'id="([^"]+)', page))
    assert page.index('id="data"') < page.index('id="machine-learning"') < page.index("The chosen model")
    text = re.sub(r'base64,[^"]+', "", page) + str(chart_texts(page))
    assert not re.search(r"\b(support|query|shots)\b", text, re.IGNORECASE)


def test_drift_and_faults_are_on_the_first_screen_and_a_failed_plan_costs_nothing_else(odd):
    fault = {"name": "y@3", "variable": "y", "where": "in row 3", "cause": "is mistyped"}
    evaluation = odd.evaluation | {"drift": ["It fell by 2 in May."], "set_aside": [fault]}
    page = render(replace(odd, evaluation=evaluation, predictor=replace(odd.predictor, rows=None)))
    for expected in (
        "Use with care",
        "It fell by 2 in May.",
        "y in row 3 is mistyped.",
        "None could be planned",
    ):
        assert expected in first_screen(page)
    assert "No tests could be planned: This model is from a release" in page


@pytest.mark.parametrize(
    ("most", "expected"),
    [
        (30, r"move heat from 5 to 3 kW. That should take impurity from 25 to 27 %.$"),
        (24, r"to 6\S* kW. That should .* may break a constraint: impurity no higher than 24 %.$"),
        (21.5, r"one step cannot meet the constraints. Move heat from 5 to 7 kW, and then ask again. That"),
        (1, r"no allowed move does it. What stops it: .*heat at its largest move up"),
    ],
)
def test_the_first_screen_says_what_a_move_does_to_the_outputs_or_what_stops_it(odd, most, expected):
    advised = asdict(advice_at(reactor(least_heat(most))))
    (panel,) = [each for each in Front.of(replace(odd, advice=advised)).panels if each.title == "Advice"]
    ((_, words),) = panel.blocks[0].items
    assert re.search(expected, words), words


def test_synthetic_data_is_marked_at_the_top_and_on_every_chart(odd_job, odd):
    page = render(replace(odd, query_about=odd.query_about | {"synthetic": True}))
    assert page.index("Synthetic data") < page.index("Verdict")
    assert all("Synthetic data" in each for each in chart_texts(page))
    real = (odd_job.out / layout.REPORT).read_text(encoding="utf-8")
    assert "Synthetic data" not in real + str(chart_texts(real))
    assert any("_valve 流量 ($/$)" in each for each in chart_texts(real))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["_hidden", r"$\frac{a$", "<a> & 'b'", "расход 流量", "bell\x07here"])
def test_any_name_is_drawn_as_written(name):
    chart = Chart("medium", name, name, name, synthetic=False)
    chart.plot(np.arange(2), np.arange(2), name)
    assert texts(chart.image("svg")).count(name.replace("\x07", " ")) == 4


def test_failed_and_pruned_trials_are_visible_and_never_the_best(odd):
    outcomes = [("failed", None), ("complete", 0.5), ("pruned", 0.001), ("complete", 0.2)]
    trials = [{"state": state, "loss": loss, "failure": "" if loss else "why"} for state, loss in outcomes]
    section = training.search(replace(odd, studies={"lstm": {"trials": trials, "choice": {"nodes": 8}}}))
    (chart,) = of_kind(Gallery, section)[0].charts
    np.testing.assert_equal(chart.axes.lines[0].get_ydata(), [np.nan, 0.5, 0.5, 0.2])
    assert {"pruned", "failed", "0.01"} <= set(texts(chart.image("svg")))
    assert of_kind(Table, section)[0].rows == [["lstm", 2, 1, 1, "nodes 8"]]


def test_the_tradeoff_shows_each_output_and_the_chosen_count(odd):
    sweep = {"iterations": [10, 20, 30], "r2": {"a": [-900, 0.8, 0.9], "b": [0.1, 0.7, None]}, "chosen": 20}
    (chart,) = training.iterations(replace(odd, studies={"lstm": {"sweep": sweep}})).blocks[0].charts
    assert {"a", "b", "chosen: 20"} <= set(texts(chart.image("svg")))
    assert chart.axes.get_ylim()[0] > -1


@pytest.mark.parametrize(
    ("gain", "expected"),
    [
        (0.2, "about 64 more samples"),
        (0.06, "over 8 times"),
        (0.01, "help little"),
        (None, "too few samples"),
    ],
)
def test_the_learning_curve_says_how_many_more_samples_are_needed(odd, gain, expected):
    curve = odd.selection["learning_curve"]
    gains = {name: dict.fromkeys(each, gain) for name, each in curve["gain_from_doubling"].items()}
    results = replace(
        odd, selection=odd.selection | {"learning_curve": curve | {"gain_from_doubling": gains}}
    )
    assert expected in training.learning_curve(results).blocks[0].answer


def test_a_disputed_sign_and_an_infeasible_problem_are_cautions(odd):
    first, second = odd.advice["sensitivities"]
    refused = odd.advice["proposals"][0] | {"status": "no feasible point", "binding": ["a limit"]}
    slopes = [first | {"simulator": -1.0, "disagree": True}, second]
    results = replace(odd, advice=odd.advice | {"sensitivities": slopes, "proposals": [refused]})
    (warning,) = of_kind(Statement, advice.sensitivities(results))
    assert warning.caution and first["input"] in warning.answer and second["input"] not in warning.answer
    assert of_kind(Gallery, advice.advice(odd)) and not of_kind(Gallery, advice.advice(results))
    assert "What cannot be met: a limit." in advice.advice(results).blocks


def test_unmeasured_curves_are_drawn_from_zero_and_called_assumed(pepper):
    section = curves.curves(pepper)
    assert "assumed bed" in of_kind(Statement, section)[0].detail
    (gallery,) = of_kind(Gallery, section)
    assert len(gallery.charts) == 13
    time, curve = gallery.charts[0].axes.lines[0].get_data()
    assert (time[0], time[-1], curve[0]) == (0, 15, 0) and curve[-1] > 0
    tables = {table.title: table for table in of_kind(Table, section)}
    held_out = tables["AAD (%) of yr, held-out runs"]
    assert [row[0] for row in held_out.rows] == ["Mean", "2", "6", "8"]
    assert held_out.rows[0][1] == round(pepper.test_scores["yr"]["aad"], 1)
    assert len(tables["AAD (%) of yr, leaving one run out"].rows) == 14
    parity = predictions.predictions(pepper).blocks[0].charts
    assert [chart.title for chart in parity] == pepper.process.outputs[1:]


def enlarged(results, count, inputs):
    """A dynamic process of two runs, with six outputs and nine models that predict noise."""
    rng, outputs = np.random.default_rng(0), [f"y{index}" for index in range(6)]
    variables = {f"x{index}": {"role": "disturbance"} for index in range(inputs)}
    variables |= {name: {"role": "output"} for name in outputs}
    process = Process(name="large", kind="dynamic", step_s=60, variables=variables)
    run, time = np.divmod(np.arange(count), count // 2)
    rows = Rows.of(process, rng.random((count, inputs)), rng.random((count, 6)), 60.0 * time, run)
    names, scores = [f"m{index}" for index in range(9)], dict.fromkeys(outputs, *results.test_scores.values())
    columns = [y + suffix for y in outputs for suffix in ("", "_low", "_high")]
    model = results.selection["models"][results.champion] | {"scores": scores}
    return replace(
        results,
        process=process,
        predictor=replace(results.predictor, rows=None),
        train=rows,
        test=rows,
        predictions={name: rng.random(count) for name in columns},
        rivals={name: rng.random((count, 6)) for name in names},
        selection=results.selection
        | {"champion": "m0", "models": dict.fromkeys(names, model), "learning_curve": None}
        | {"claims": dict.fromkeys(results.selection["claims"])},
        metrics={part: dict.fromkeys(names, scores) for part in ("validation", "test")},
        evaluation=results.evaluation | {"independent_samples": dict.fromkeys(outputs, 50), "findings": []},
    )


def test_many_rows_and_outputs_stay_under_five_megabytes(odd):
    page = render(enlarged(odd, 50_000, inputs=2))
    assert len(page.encode()) < 5e6
    assert "thinned" in page and "runs end to end" in page and "experiment=learning_curve" in page


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, "–"), (float("nan"), "–"), (-0.0, "0"), (12345.6, "12,346"), (0.012345678, "0.01235"), (7, "7")],
)
def test_numbers_are_easy_to_read(value, text):
    assert number(value) == text
