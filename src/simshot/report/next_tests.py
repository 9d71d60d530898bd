"""The tests that would teach the model most."""

from simshot.report.blocks import Block, Bullets, Section
from simshot.report.results import Results


def next_tests(results: Results) -> Section:
    plan = results.next_tests
    if not plan.steps:
        return Section("Next tests", plan.notes)
    blocks: list[Block] = [
        Bullets([("", each) for each in plan.sentences], "numbered"),
        plan.notes[0],
        "For a table to fill in, or for more tests: simshot suggest MODEL --count N --output tests.csv",
    ]
    return Section("Next tests", blocks)
