"""Reading the support set. Apart from `handover`, so that pretraining imports nothing that reads labels."""

from simshot.data.rows import read_rows
from simshot.fitting.support import Support
from simshot.stages import layout
from simshot.stages.job import Job


def read_support(job: Job) -> Support:
    path = job.out / layout.SUPPORT_ROWS
    return Support(read_rows(path, job.process) if path.exists() else None, job.read(layout.SUPPORT_ABOUT))
