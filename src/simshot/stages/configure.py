"""Stage: write the composed settings, with a fingerprint of each stage's code and data."""

from collections.abc import Iterator
from typing import Any

from simshot.runtime.digests import digest, path_digest
from simshot.runtime.extras import require
from simshot.runtime.files import write_json
from simshot.runtime.sources import code_digest
from simshot.simulators.origin import is_called_directly
from simshot.simulators.sources import sources_digest
from simshot.stages import layout
from simshot.stages.definition import stage_sections
from simshot.stages.job import Job


def run(job: Job) -> None:
    if job.config.workers.ray:
        require("ray", "workers.ray")
    settings = job.config.model_dump(mode="json")
    table = job.config.simulator.get("table")
    files = {"query": job.config.query.train + job.config.query.test, "support": [table] if table else []}
    simulator = sources_digest(job.config.simulator, job.root)
    for stage, names in stage_sections().items():
        if names:
            # With the sections in it, a dvc.yaml that lists too few of them still misses no edit.
            sections = [settings[name] for name in names]
            code = code_digest([f"simshot.stages.{stage}", *_targets(sections)], job.root)
            data = [path_digest(job.user_file(name)) for name in files.get(stage, [])]
            data += [simulator] * ("simulator" in names)
            if stage == "support" and _may_be_emulated(job):  # where the labels lead
                data.append(settings["fingerprint"]["query"])
            settings["fingerprint"][stage] = digest(code, data, sections)
    # The model folder holds a copy of the code that predicts.
    copied = ["simshot.tracking.folder", "simshot.tracking.pyfunc", *_targets(settings["candidates"])]
    settings["fingerprint"]["advise"] = digest(
        settings["fingerprint"]["advise"], code_digest(copied, job.root, plumbing=True)
    )
    settings["fingerprint"] |= {section: digest(settings[section]) for section in ("process", "candidates")}
    write_json(job.out / layout.CONFIG, settings)


def _may_be_emulated(job: Job) -> bool:
    target = job.config.simulator.get("_target_")
    return bool(target) and not is_called_directly(str(target), job.config.budget.calls)


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and "_target_" in node:
        yield str(node["_target_"])
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _targets(child)
