"""One fit is 750 Adam steps of a 32-unit LSTM on windows of simulated glycerin rows, in the same process and
on one thread: the best of three. The searches are the default pretraining and fine-tuning studies, on two
cores. The stock stack runs the same networks, spaces and iteration limits with a default GPSampler and
Trainer, a DataLoader, early stopping and MLFlowLogger, one trial at a time; both fine-tune the same
pretrained network. simshot's time includes its whole `register` stage. It prunes trials, trains none twice,
gives GPSampler fewer starts, and begins pretraining from settings of its own. A best loss moves by several
percent with the order of the batches, which the two do not share.
"""

import contextlib
import os
import tempfile
import time
from pathlib import Path

import torch

from benchmarks import stock_stack
from benchmarks.darts_peer import darts_lstm
from benchmarks.figures import figure
from benchmarks.runs import timed
from simshot.config.compose import compose
from simshot.data.rows import read_rows
from simshot.fitting.pretraining import pretraining, split_support
from simshot.fitting.split import search_split
from simshot.models.base import Context
from simshot.models.neural.finetuned import FineTuned
from simshot.models.neural.scratch import Scratch
from simshot.predictor import storage
from simshot.stages import layout, register
from simshot.stages.job import Job

STEPS = 750
CHOICE = {"layers": 1, "nodes": 32, "learning_rate": 0.01, "l2": 0.0, "optimiser": "adam"}


def measure() -> list[dict]:
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        folder = Path(name)
        timed(
            folder, "simshot", "run", "model=fsl_lstm", "model.baselines=[]", "finetune.lesson=0", "out=out"
        )
        job = Job(
            compose(["process=glycerin", "model=fsl_lstm", "finetune.lesson=0"]), folder, folder / "out"
        )
        return _one_fit(job, 8, 8) + _one_fit(job, 32, 24) + _searches(job)


def _fastest(work) -> float:
    def once() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(3))


def _one_fit(job: Job, batch: int, memory: int) -> list[dict]:
    process = job.process.model_copy(update={"memory_rows": memory})
    rows = read_rows(job.out / layout.SUPPORT_ROWS, process)[:9600]
    training = {"iterations": STEPS, "batch_rows": batch * 2 * memory, "check_every": 50, "patience": STEPS}
    candidate = Scratch(Context(process), space={}, **training)

    def plain() -> None:
        learner = candidate.learner(rows, None, CHOICE)
        (x, y, _), network = learner.examples, learner.network
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        for _ in range(STEPS):
            chosen = torch.randint(len(x), (batch,))
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(network(x[chosen]), y[chosen]).backward()
            optimiser.step()

    def darts() -> None:
        model, target, inputs = darts_lstm(rows, 32, 1, 2 * memory, batch, STEPS)
        model.fit(target, future_covariates=inputs)
        assert model.trainer.global_step == STEPS

    ours, theirs, loop = _fastest(lambda: candidate.fit(rows, CHOICE)), _fastest(darts), _fastest(plain)
    what = f"One fit, {batch} windows of {2 * memory} rows a step"
    return [
        figure(
            f"{what}: speed over Darts'",
            theirs / ours,
            "×",
            least=2,
            peer=f"{ours:.2f} s against {theirs:.2f} s",
        ),
        figure(f"{what}: time over a plain loop's", ours / loop, "×", most=1.5, peer=f"{loop:.2f} s"),
    ]


def _searches(job: Job) -> list[dict]:
    process, config = job.process, job.config
    context = Context(process, pretrained=storage.load(job.out / layout.PRETRAINED))
    train = read_rows(job.out / layout.TRAIN, process)
    studies = {
        "Pretraining": (
            pretraining(config),
            *split_support(config, read_rows(job.out / layout.SUPPORT_ROWS, process))[:2],
            job.read(layout.PRETRAIN_STUDY),
        ),
        "Fine-tuning": (
            FineTuned(context, **config.finetune.model_dump()),
            *search_split(process, train),
            job.read(layout.STUDIES)["fsl_lstm"],
        ),
    }
    uri = os.environ["MLFLOW_TRACKING_URI"] = stock_stack.create_store(job.root)
    started = time.perf_counter()
    register.run(job)  # simshot logs its trials here, so all of this stage counts against it
    figures, ours, theirs = [], time.perf_counter() - started, 0.0
    del os.environ["MLFLOW_TRACKING_URI"]
    for name, (candidate, train, validation, study) in studies.items():
        trials = study["trials"]
        ours += max(t["started"] + t["seconds"] for t in trials) - min(t["started"] for t in trials)
        started = time.perf_counter()
        stock = stock_stack.search(candidate, train, validation, len(trials), uri)
        theirs += time.perf_counter() - started
        best = min(trial["loss"] for trial in trials if trial["state"] == "complete")
        beside = f"{best:.3g} against {stock:.3g}"
        figures.append(
            figure(
                f"{name}: best validation loss over the stock stack's", best / stock, "×", most=1, peer=beside
            )
        )
    beside = f"{ours:.0f} s against {theirs:.0f} s"
    return [
        figure("Both searches: speed over the stock stack's", theirs / ours, "×", least=8, peer=beside),
        *figures,
    ]
