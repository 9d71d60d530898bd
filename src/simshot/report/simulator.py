"""What stood for the physics, how well an emulator copies it, and whether it helped."""

from typing import Any

from simshot.report.blocks import Block, Section, Statement, Table, listed
from simshot.report.claims import simulator_claim
from simshot.report.results import Results
from simshot.runtime.words import count


def simulator(results: Results) -> Section:
    about = results.support_about
    blocks: list[Block] = [*simulator_claim(results)]
    if about["source"] == "column":
        blocks.append(
            f"The simulator's predictions were read from {listed(results.process.predictions.values())}, in "
            "the plant's own table. It cannot be run for other set-points, so it backs no advised move."
        )
    if emulator := about.get("emulator"):
        blocks += _emulator(results, emulator)
    return Section("The simulator", [*blocks, *about["notes"]])


def _emulator(results: Results, emulator: dict[str, Any]) -> list[Block]:
    source = "the exported table" if results.support_about["source"] == "table" else "the simulator"
    detail = f"This emulator was fitted to {count(emulator['calls'], 'simulated case')}."
    if emulator["failed"]:
        why = f", the first because {emulator['reason']}" * bool(emulator["reason"])
        detail += f" {emulator['failed']:,} failed{why}."
    process, scores = results.process, results.test_scores
    rows = [
        [process.label(name) if name in process.variables else name, error, scores.get(name, {}).get("rmse")]
        for name, error in emulator["errors"].items()
    ]
    return [
        Statement(f"A fast copy stands in for {source}.", detail, caution=bool(emulator["failed"])),
        Table(
            "Typical errors",
            ["Result", "The copy against the simulator", "The model against the plant"],
            rows,
            "Where the first is small beside the second, more simulated cases would gain little.",
        ),
    ]
