"""The tables that compare the models, and say how far to trust the champion."""

from typing import Any

from simshot.fitting.combining import AVERAGE
from simshot.predictor.intervals import INTERVAL_LEVEL
from simshot.report.blocks import Block, Section, Statement, Table
from simshot.report.claims import network_claim
from simshot.report.results import Results
from simshot.report.standing import independent_test_samples
from simshot.runtime.words import count

HEADINGS = {"rmse": "RMSE", "mae": "MAE", "mse": "MSE", "r2": "R²", "aad": "AAD (%)", "failed": "Blank rows"}
DOMAINS = {
    "plant": "Near the plant's training data",
    "simulator": "Covered by the simulator only",
    "outside": "Outside both: an extrapolation",
}


def models(results: Results) -> Section:
    selection = results.selection
    scored = selection["models"][results.champion]["scores"] | results.test_scores
    blocks: list[Block] = [_champion(results), *network_claim(results), _ranking(results)]
    blocks += [_scores(results, output) for output in results.process.outputs if output in scored]
    left_out = [[name, f"Its fit broke down: {reason}."] for name, reason in selection["failed"].items()]
    left_out += [[name, f"Not suited: {reason}."] for name, reason in selection["unsuited"].items()]
    if left_out:
        blocks.append(Table("Candidates left out", ["Model", "Why"], left_out))
    return Section("Models", blocks)


def _champion(results: Results) -> Statement:
    name, models = results.champion, results.selection["models"]
    contenders = sum(model["contender"] for model in models.values())
    detail = (
        f"Validation put it ahead of the other {count(contenders - 1, 'contender')}."
        if contenders > 1
        else "It was the only contender."
    )
    words = results.in_words(name)
    if name == AVERAGE:
        members = [results.in_words(row["model"]) for row in results.evaluation["findings"][0]["rows"]]
        words = f"a weighted average of {count(len(members), 'model')}"
        detail = (
            f"They are: {'; '.join(members)}. Each counts by its errors in validation, and those that use "
            "physics count for more."
        )
    best = results.ranking[0]
    if beaten := not models[best]["contender"] and models[best]["loss"] < models[name]["loss"]:
        detail += f" A baseline validated better, but baselines are never chosen: {results.in_words(best)}."
    about = results.query_about
    detail += (
        f" The model learnt from {count(about['train_labels'], 'measured row')} and was tested on "
        f"{count(about['test_labels'], 'other')}, which played no part in any choice."
    )
    return Statement(f"The chosen model is {words}.", detail, beaten)


def _ranking(results: Results) -> Table:
    rows = []
    for name in results.ranking:
        model = results.selection["models"][name]
        role = "chosen" if name == results.champion else "contender" if model["contender"] else "baseline"
        uses = "yes" if model["uses_simulator"] else "no"
        error = None if model["loss"] is None else 100 * model["loss"]
        rows.append([name, error, role, uses, model["description"]])
    measure = (
        "AAD" if results.process.traits.measure == "aad" else "RMSE as a share of the standard deviation"
    )
    return Table(
        "Ranking",
        ["Model", "Validation error (%)", "Role", "Uses the simulator", "What it is"],
        rows,
        f"The validation error is the {measure}, on training rows that each fit did not see; for several "
        "outputs, it is their geometric mean. A baseline is compared, but never chosen.",
        [results.ranking.index(results.champion)],
    )


def _scores(results: Results, output: str) -> Table:
    metrics, extra = results.metrics, ["aad"] * (results.process.traits.measure == "aad")
    test = ["rmse", "mae", "mse", "r2", *extra]
    test += ["failed"] * any(each.get(output, {}).get("failed") for each in metrics["test"].values())
    groups = {
        "Validation": (metrics["validation"], ["rmse", "r2", *extra]),
        "Test": (metrics["test"], test),
    }
    note = "RMSE and MAE are in the output's unit, and MSE in its square."
    if noise_free := metrics.get("test_noise_free"):
        groups["Test, noise-free"] = noise_free, ["rmse", "r2"]
        note += (
            " Noise-free scores compare with the synthetic plant's true values. The noise ceiling is what "
            "those true values score against the measurements: the best that a model can expect."
        )

    def row(name: str, scores: list[dict[str, Any]]) -> list[Any]:
        pairs = zip(scores, groups.values(), strict=True)
        return [name, *(each.get(output, {}).get(key) for each, (_, keys) in pairs for key in keys)]

    rows = [row(name, [scores[name] for scores, _ in groups.values()]) for name in results.ranking]
    if noise_free:
        rows.append(row("(noise ceiling)", [{}, metrics["noise_ceiling"], {}]))
    return Table(
        results.process.label(output),
        ["Model", *(HEADINGS[key] for _, keys in groups.values() for key in keys)],
        rows,
        note,
        [results.ranking.index(results.champion)],
        [("", 1), *((title, len(keys)) for title, (_, keys) in groups.items())],
    )


def trust(results: Results) -> Section:
    label, counts = results.process.label, results.evaluation["domain"]
    intervals = [
        [
            label(output),
            100 * score["coverage"],
            score["width"],
            score["interval_score"],
            independent_test_samples(results, output),
            round(results.evaluation["independent_samples"][output]),
        ]
        for output, score in results.test_scores.items()
        if "coverage" in score
    ]
    domains = [
        [name, counts.get(name, 0), round(100 * counts.get(name, 0) / sum(counts.values()), 1), meaning]
        for name, meaning in DOMAINS.items()
    ]
    blocks: list[Block] = [
        Table(
            f"{INTERVAL_LEVEL:.0%} intervals",
            ["Output", "Coverage (%)", "Mean width", "Interval score", "Test", "Validation"],
            intervals,
            "The interval score is the width plus a penalty for each miss, so lower is better. The "
            "validation samples set the width, and the test samples measure the coverage.",
            groups=[("", 1), ("On the test rows", 3), ("Independent samples", 2)],
        ),
        Table("Where the test rows lie", ["Domain", "Rows", "Share (%)", "Meaning"], domains),
    ]
    if corrected := results.metrics.get("test_bias_corrected", {}).get(results.champion):
        rows = [
            [label(output), *(each[key] for each in (score, corrected[output]) for key in ("rmse", "r2"))]
            for output, score in results.test_scores.items()
        ]
        note = (
            "With bias correction, each measurement corrects the predictions after it. Every other score in "
            "this report is of the free run, which gets no such help."
        )
        columns, groups = ["Output", *["RMSE", "R²"] * 2], [("", 1), ("Free run", 2), ("Bias-corrected", 2)]
        blocks.append(Table("Correcting the bias as results arrive", columns, rows, note, groups=groups))
    return Section("How far to trust it", blocks)


def findings(results: Results) -> Section:
    tables: list[dict[str, Any]] = []
    for table in results.evaluation["findings"]:
        if not any(table["rows"] == other["rows"] for other in tables):
            tables.append(table)
    blocks = [
        Table.of_records(f"{each['title']} ({each['model']})", each["rows"], each["note"]) for each in tables
    ]
    return Section("What the registered model found", blocks)
