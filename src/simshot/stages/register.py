"""Stage: complete the run in MLflow and register its model.

DVC always runs it, so it imports little until it knows that there is something to record.
"""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from simshot.runtime.progress import say
from simshot.stages import layout, live, records
from simshot.stages.job import Job
from simshot.tracking.diary import Diary
from simshot.tracking.registered import Registered, already_registered
from simshot.tracking.store import Store

if TYPE_CHECKING:
    from simshot.data.rows import Rows
    from simshot.predictor.predictor import Predictor
    from simshot.process import Process


def run(job: Job) -> None:
    store, name, diary = Store.of(job.root), job.process.name, live.diary_of(job)
    known = already_registered(store, name, records.result(job), job.config.sweep, diary)
    version = known or _register(job, store, diary)
    say(
        f"  {name} version {version.number} is registered. {version.news}".rstrip(),
        f"  Use it: simshot predict {version.address} FILE --output CSV",
    )


def _register(job: Job, store: Store, diary: Diary) -> Registered:
    from simshot.operating.promotion import Decision, judge
    from simshot.predictor import storage
    from simshot.tracking.registry import register

    def against(champion: "Predictor") -> Decision:
        return judge(storage.load(job.out / layout.FINAL), champion, partial(_read_again, job))

    remedy = (
        f"The results are kept in {job.out}, and so are the finished trials. "
        f"Run the same command again when the store works, or change {store.variables}."
    )
    with store.lock(), store.connect(remedy) as client:
        return register(client, store, records.record(job), diary, against)


def _read_again(job: Job, process: "Process") -> "Rows":
    """The user's training data, as another description of the process reads it."""
    from simshot.stages.query import read_query

    query = read_query(replace(job, config=job.config.model_copy(update={"process": process})))
    return query.testing.rows if query.about["refit"] else query.training.rows
