"""Darts' LSTM, with everything optional switched off, as the peer for one fit and one prediction."""

import logging
import warnings

import numpy as np

from simshot.data.rows import Rows

warnings.filterwarnings("ignore")
logging.disable(logging.WARNING)

from darts import TimeSeries  # noqa: E402
from darts.models import RNNModel  # noqa: E402


def series(values: np.ndarray) -> TimeSeries:
    return TimeSeries.from_values(((values - values.min(axis=0)) / np.ptp(values, axis=0)).astype(np.float32))


def darts_lstm(rows: Rows, nodes: int, layers: int, length: int, batch: int, steps: int):
    """A model that will take `steps` Adam steps on `batch` windows of `length` rows, and its data."""
    model = RNNModel(
        model="LSTM",
        hidden_dim=nodes,
        n_rnn_layers=layers,
        input_chunk_length=length // 2,
        training_length=length,
        batch_size=batch,
        n_epochs=10**6,
        random_state=0,
        pl_trainer_kwargs={
            "accelerator": "cpu",
            "max_steps": steps,
            "enable_progress_bar": False,
            "enable_model_summary": False,
        },
    )
    return model, series(rows.y), series(rows.x)
