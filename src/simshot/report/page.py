"""The report: one HTML page that needs no other file and no connection."""

from collections.abc import Callable, Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from simshot.report import scores, training
from simshot.report.advice import advice, sensitivities
from simshot.report.blocks import Section, number
from simshot.report.chart import styled
from simshot.report.curves import curves
from simshot.report.data import data
from simshot.report.front import Front
from simshot.report.next_tests import next_tests
from simshot.report.predictions import predictions
from simshot.report.results import Results
from simshot.report.simulator import simulator
from simshot.report.verdict import verdict

# Each under the name that links to it.
FOR_THE_PLANT = {
    "advice": advice,
    "next-tests": next_tests,
    "evidence": verdict,
    "predictions": predictions,
    "curves": curves,
    "sensitivities": sensitivities,
    "trust": scores.trust,
    "simulator": simulator,
    "data": data,
    "samples": training.learning_curve,
}
MACHINE_LEARNING = {
    "models": scores.models,
    "findings": scores.findings,
    "search": training.search,
    "iterations": training.iterations,
}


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
            front=Front.of(results),
            for_the_plant=_built(FOR_THE_PLANT, results),
            machine_learning=_built(MACHINE_LEARNING, results),
        )


def _built(builders: Mapping[str, Callable[[Results], Section]], results: Results) -> dict[str, Section]:
    return {name: section for name, build in builders.items() if (section := build(results)).blocks}
