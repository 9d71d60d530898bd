"""Stage: make the support set, from the simulator or from an exported table."""

from simshot.data.rows import read_rows, write_rows
from simshot.fitting.support import Support, make_support
from simshot.runtime.files import write_json
from simshot.stages import compute, layout
from simshot.stages.job import Job


def run(job: Job) -> None:
    table = job.config.simulator.get("table")
    support = make_support(
        compute.setup(job), job.read(layout.RANGES), job.user_file(table) if table else None
    )
    with job.folder(layout.SUPPORT) as folder:
        if support.rows:
            write_rows(support.rows, job.process, folder / layout.SUPPORT_ROWS.name)
        write_json(folder / layout.SUPPORT_ABOUT.name, support.about)


def read_support(job: Job) -> Support:
    path = job.out / layout.SUPPORT_ROWS
    return Support(read_rows(path, job.process) if path.exists() else None, job.read(layout.SUPPORT_ABOUT))
