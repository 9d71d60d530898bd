"""Plain values, and plain errors, from what Hydra composed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from simshot.errors import SimshotError, unknown
from simshot.runtime.extras import lacking


def values_of(composed: DictConfig) -> Any:
    sections = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    return OmegaConf.to_container(sections, resolve=True, throw_on_missing=True)


@contextmanager
def clear_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        if error.missing_cfg_file == "hydra/launcher/joblib":
            raise lacking("hydra-joblib-launcher", "sweeps", "hydra/launcher=joblib") from None
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        raise unknown(group or "configuration", name, error.options or ()) from None
    except MissingMandatoryValue as error:
        raise SimshotError(f"The setting {error.full_key} needs a value: add {error.full_key}=...") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise SimshotError(
            f"The settings cannot be composed: {error} {error.__cause__ or ''}".strip()
        ) from None
