"""Fine-tuning the network that was pretrained on the simulator."""

from dataclasses import dataclass, replace
from typing import Any, Self

from simshot.data.rows import Rows
from simshot.models.base import BREAKDOWNS, Choice, Space
from simshot.models.neural.augment import with_corrected_rows
from simshot.models.neural.learner import Learner, Plan
from simshot.models.neural.lesson import taught
from simshot.models.neural.model import NetworkModel
from simshot.models.neural.scratch import Scratch
from simshot.models.residual import Residual


@dataclass(frozen=True, kw_only=True)
class FineTuned(Scratch):
    """FSL-LSTM: the pretrained network, partly frozen, learns the plant's rows."""

    uses_simulator = True
    description = "an LSTM network, pretrained on the simulator and fine-tuned on the plant"
    freeze: list[str] | None  # what to freeze; None searches among `freezings`
    freezings: dict[str, list[str] | None]  # None takes an option out
    rescale: bool = False
    anchored: bool = False
    extra_rows: int = 0  # from the calibrated simulator, corrected by MEM
    lesson: int = 0  # iterations on the rows of the calibrated and corrected simulator, before the plant's
    is_taught: bool = False  # whether `context.pretrained` has had its lesson

    def obstacle(self) -> str | None:
        if self.context.pretrained is None:
            return "it needs a simulator or an exported table to pretrain on"
        if self.extra_rows and self.context.simulator is None:
            return "finetune.extra_rows needs a simulator that is a Python class"
        return None

    def search_space(self) -> Space:
        options = [name for name, parts in self.freezings.items() if parts is not None]
        return self.space if self.freeze is not None else {**self.space, "frozen": options}

    def prepared(self, train: Rows) -> Self:
        context, teacher = self.context, Residual(self.context)
        if self.is_taught or not self.lesson or teacher.obstacle() or teacher.obstacle_in(train):
            return self
        assert isinstance(context.pretrained, NetworkModel)
        start = context.pretrained.rescaled_to(train)
        try:
            network = taught(context, start, train, self.lesson, _names(self.freeze))
        except BREAKDOWNS as error:
            raise FloatingPointError(
                f"its lesson failed ({error}); finetune.lesson=0 leaves it out"
            ) from error
        return replace(self, context=replace(context, pretrained=network, memo={}), is_taught=True)

    def starting_model(self, train: Rows, choice: Choice) -> NetworkModel:
        pretrained = self.context.pretrained
        assert isinstance(pretrained, NetworkModel)
        return pretrained.rescaled_to(train) if self.rescale and not self.is_taught else pretrained

    def plan(self, choice: Choice) -> Plan:
        parts = self.freeze if self.freeze is not None else self.freezings[choice["frozen"]]
        return replace(
            super().plan(choice), freeze=_names(parts), anchored=self.anchored, may_stay=self.is_taught
        )

    def learner(self, train: Rows, validation: Rows | None, choice: Choice, **changes: Any) -> Learner:
        if (prepared := self.prepared(train)) is not self:
            return prepared.learner(train, validation, choice, **changes)
        if self.extra_rows:
            train = with_corrected_rows(self.context, train, self.extra_rows)
        return super().learner(train, validation, choice, **changes)


def _names(parts: str | list[str] | None) -> tuple[str, ...]:
    return (parts,) if isinstance(parts, str) else tuple(parts or ())
