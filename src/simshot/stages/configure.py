"""Stage: write the composed settings, with a fingerprint of each stage's code and data."""

from collections.abc import Iterator
from typing import Any

from simshot.runtime.files import write_json
from simshot.runtime.sources import code_digest
from simshot.stages import layout
from simshot.stages.job import Job, digest, path_digest
from simshot.stages.pipeline import stage_sections


def run(job: Job) -> None:
    settings = job.config.model_dump(mode="json")
    table = job.config.simulator.get("table")
    files = {"query": job.config.query.train + job.config.query.test, "support": [table] if table else []}
    # The model folder holds a copy of the code that predicts, which its stage does not import.
    copied = {"advise": ["simshot.tracking.pyfunc", *_targets(settings["candidates"])]}
    for stage, names in stage_sections().items():
        if names:
            targets = _targets([settings[name] for name in names])
            code = code_digest([f"simshot.stages.{stage}", *targets, *copied.get(stage, [])], job.root)
            data = [path_digest(job.user_file(name)) for name in files.get(stage, [])]
            settings["fingerprint"][stage] = digest(code, data)
    settings["fingerprint"] |= {section: digest(settings[section]) for section in ("process", "candidates")}
    write_json(job.out / layout.CONFIG, settings)


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and "_target_" in node:
        yield str(node["_target_"])
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _targets(child)
