"""Stage: try the simulator, emulate it if it is slow or only a table, and make the support set."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from simshot.config.project import lasting
from simshot.data.rows import write_rows
from simshot.fitting.kept_cases import in_folder
from simshot.fitting.stand_in import support_and_emulator
from simshot.fitting.table import Table, declared_parameters
from simshot.predictor import storage
from simshot.runtime.files import write_json
from simshot.runtime.workers import worker_count
from simshot.stages import compute, handover, layout
from simshot.stages.job import Job

CASES = ".simshot/cases"


def run(job: Job) -> None:
    config, named = job.config, job.config.simulator.get("table")
    table = Table(job.user_file(named), declared_parameters(config.simulator)) if named else None
    setup = replace(
        compute.setup_with_simulator(job),
        cases=partial(in_folder, lasting(job.root / Path(config.budget.folder or CASES).expanduser())),
        cores=None if config.workers.ray else worker_count(config.workers.count, config.trainer.accelerator),
    )
    support, emulator = support_and_emulator(setup, handover.training(job), job.read(layout.RANGES), table)
    with job.folder(layout.SUPPORT) as folder:
        if support.rows:
            write_rows(support.rows, job.process, folder / layout.SUPPORT_ROWS.name)
        if emulator:
            storage.save(emulator, folder / layout.EMULATOR.name)
        write_json(folder / layout.SUPPORT_ABOUT.name, support.about)
