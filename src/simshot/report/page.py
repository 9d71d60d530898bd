"""The report: one HTML page that needs no other file and no connection."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from simshot.report import scores, training
from simshot.report.advice import advice, sensitivities
from simshot.report.blocks import number
from simshot.report.chart import styled
from simshot.report.curves import curves
from simshot.report.data import data
from simshot.report.predictions import predictions
from simshot.report.results import Results
from simshot.report.verdict import verdict

SECTIONS = (
    data,
    training.search,
    scores.models,
    predictions,
    curves,
    training.iterations,
    training.learning_curve,
    scores.trust,
    scores.findings,
    sensitivities,
    advice,
)


def render(results: Results) -> str:
    """The same results always give the same text."""
    environment = Environment(
        loader=PackageLoader("simshot.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "kind": lambda block: type(block).__name__}
    with styled():
        return environment.get_template("page.html").render(
            process=results.process,
            synthetic=results.synthetic,
            notes=results.query_about["notes"] + results.support_about["notes"],
            verdict=verdict(results),
            sections=[section for build in SECTIONS if (section := build(results)).blocks],
        )
