"""`simshot run`: the whole pipeline in one process."""

import yaml

from simshot.config.compose import compose, launch
from simshot.stages.pipeline import run_all


def run(settings: list[str], overrides: list[str], multirun: bool, show: bool) -> None:
    typed = [word for word in overrides + settings if word not in ("-m", "--multirun")]
    if show:
        values = compose(typed).model_dump(mode="json", exclude={"fingerprint", "sweep"})
        print(yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None))
    else:
        launch(run_all, typed, multirun or len(typed) < len(overrides + settings))
