"""The model registry: adding a version, moving its aliases, and loading from an address."""

import atexit
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from simshot.config.project import project_root
from simshot.errors import SimshotError, unknown
from simshot.operating.promotion import Decision
from simshot.predictor import storage
from simshot.predictor.folder import DATA_FOLDER, RESULTS_FOLDER
from simshot.predictor.predictor import Predictor
from simshot.tracking.addresses import MODEL_ADDRESS, RUN_ADDRESS
from simshot.tracking.completion import MODEL_ARTIFACT, log_once
from simshot.tracking.diary import Diary
from simshot.tracking.paging import every
from simshot.tracking.record import PROMOTION, Record
from simshot.tracking.registered import CHALLENGER, CHAMPION, Registered
from simshot.tracking.store import Store


def fetch_registered(address: str) -> Path:
    """A model folder from `models:/NAME@ALIAS`, `models:/NAME/VERSION` or `runs:/ID/model`."""
    with asking(address) as (client, version):
        return (
            _download_version(client, version.name, version.version)
            if version
            else _download(client, address)
        )


@contextmanager
def asking(address: str) -> Iterator[tuple[MlflowClient, ModelVersion | None]]:
    """A client, and the version at the address. That of a run has none."""
    store, wanted = Store.of(project_root()), MODEL_ADDRESS.fullmatch(address)
    if not (wanted or RUN_ADDRESS.fullmatch(address)):
        raise SimshotError(f"'{address}' is no address. Write models:/NAME@champion or models:/NAME/VERSION.")
    if store.absent_files:
        raise SimshotError(
            f"There is no registry at {store} to find '{address}' in. Run this in the project's folder, "
            f"set {store.variables}, or name a model folder."
        )
    with store.connect(f"Check the address and {store.variables}, or name a model folder.") as client:
        yield client, _find(client, store, **wanted.groupdict()) if wanted else None


def register(
    client: MlflowClient, store: Store, record: Record, diary: Diary, judge: Callable[[Predictor], Decision]
) -> Registered:
    """Log the run, add its version and settle its alias, skipping each step that was done before.

    `judge` compares the new model with the champion that it is given. Hold the store's lock.
    """
    run_id, in_sweep = log_once(client, store, record, diary), record.opening.in_sweep
    return add_version(client, record.opening.process, run_id, record.run.name, None if in_sweep else judge)


def add_version(
    client: MlflowClient,
    name: str,
    run_id: str,
    description: str,
    judge: Callable[[Predictor], Decision] | None,
) -> Registered:
    """The last two steps. A sweep has no `judge`."""
    version = _version_of(client, name, run_id, description)
    if not judge:
        news = "A sweep moves no alias."
    else:
        news = "" if PROMOTION in version.tags else _promote(client, version, judge)
    aliases = client.get_model_version(version.name, version.version).aliases
    return Registered(version.name, int(version.version), list(aliases), news)


def _version_of(client: MlflowClient, name: str, run_id: str, description: str) -> ModelVersion:
    """The run's model version, added if it has none."""
    versions = every(client.search_model_versions, f"run_id = '{run_id}' AND name = '{name}'")
    if first := min(versions, key=lambda version: int(version.version), default=None):  # others are copies
        return first
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    # A `runs:/` source holds no path, so it outlives a move of the project's folder.
    source = f"runs:/{run_id}/{MODEL_ARTIFACT}"
    return client.create_model_version(name, source, run_id, description=description)


def _promote(client: MlflowClient, version: ModelVersion, judge: Callable[[Predictor], Decision]) -> str:
    """Make `version` the champion or the challenger, as `judge` decides from the champion, and say why."""
    name, number = version.name, str(version.version)
    reigning = client.get_registered_model(name).aliases.get(CHAMPION)
    if not reigning or str(reigning) == number:
        decision = Decision(True, "there was no other")
    else:
        try:
            champion = storage.load(_download_version(client, name, reigning) / DATA_FOLDER)
        except (SimshotError, MlflowException, OSError) as error:
            # No PROMOTION tag, so the next run judges it again.
            client.set_registered_model_alias(name, CHALLENGER, number)
            return (
                f"It is the {CHALLENGER}, since the {CHAMPION}, version {reigning}, cannot be opened: "
                f"{error} Restore its files, or move the alias in `simshot ui`."
            )
        decision = judge(champion)
    alias = CHAMPION if decision.promote else CHALLENGER
    kept = "" if decision.promote else f", and version {reigning} stays {CHAMPION}"
    verdict = f"It is the {alias}{kept}: {decision.reason}."
    client.set_registered_model_alias(name, alias, number)
    client.set_model_version_tag(name, number, PROMOTION, verdict)
    return verdict


def _find(
    client: MlflowClient, store: Store, name: str, alias: str | None, version: str | None
) -> ModelVersion:
    try:
        model = client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        if names := [model.name for model in every(client.search_registered_models)]:
            raise unknown("model", name, names) from None
        raise SimshotError(
            f"The registry at {store} has no '{name}', nor any model. Run the pipeline."
        ) from None
    if alias in model.aliases:
        return client.get_model_version(name, model.aliases[alias])
    if alias and model.aliases:
        raise unknown(f"alias of {name}", alias, model.aliases)
    found = every(client.search_model_versions, f"name = '{model.name}'")
    versions = {str(each.version): each for each in found}
    numbers = sorted(versions, key=int)
    if alias or not numbers:
        raise SimshotError(
            f"{name} has no alias '{alias or version}'; a sweep sets none. Run the pipeline without -m, "
            f"or name a version: models:/{name}/latest."
        )
    if version != "latest" and version not in versions:
        raise unknown(f"version of {name}", str(version), numbers)
    return versions[numbers[-1] if version == "latest" else str(version)]


def _download_version(client: MlflowClient, name: str, number: str) -> Path:
    # Not its `source`: that of a copy names another version, which may have been deleted since.
    return _download(client, client.get_model_version_download_uri(name, number))


def _download(client: MlflowClient, location: str) -> Path:
    """Without the code that the folder carries, which is many files."""
    folder = tempfile.mkdtemp(prefix="simshot-model-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)  # a simulator may read its files at any time
    if where := RUN_ADDRESS.fullmatch(location):
        location = f"{client.get_run(where['run']).info.artifact_uri}/{where['path']}"
    present = {Path(entry.path).name for entry in list_artifacts(location, tracking_uri=client.tracking_uri)}
    for part in {DATA_FOLDER} | present & {RESULTS_FOLDER}:
        address = f"{location.rstrip('/')}/{part}"
        download_artifacts(address, dst_path=folder, tracking_uri=client.tracking_uri)
    return Path(folder)
