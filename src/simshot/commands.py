"""One function for each command. Each imports only what it needs, since imports are most of a short run."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simshot.errors import SimshotError
from simshot.progress import say

if TYPE_CHECKING:
    from simshot.process import FileFormat


def run(settings: list[str], overrides: list[str], multirun: bool, show: bool) -> None:
    import yaml

    from simshot.config.compose import compose, launch
    from simshot.stages.pipeline import run_all

    typed = [word for word in overrides + settings if word not in ("-m", "--multirun")]
    if show:
        values = compose(typed).model_dump(mode="json", exclude={"fingerprint", "sweep"})
        print(yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None))
    else:
        launch(run_all, typed, multirun or len(typed) < len(overrides + settings))


def stage(name: str) -> None:
    from simshot.stages.pipeline import run_dvc_stage

    run_dvc_stage(name)


def predict(model: str, files: list[Path], output: Path, correct_bias: bool, **file_format: Any) -> None:
    from simshot.api import load
    from simshot.data.write import write_csv

    _refuse_overwriting(output, files)
    result = load(model).reading_files(**_given(file_format)).predict(files, correct_bias)
    write_csv(result, output)
    say(*result.attrs["notes"], f"Wrote {len(result)} rows to {output}.")


def advise(model: str, files: list[Path], as_json: bool, **file_format: Any) -> None:
    from simshot.advice.advise import advise
    from simshot.advice.text import as_text
    from simshot.api import load
    from simshot.files import json_text

    advice = advise(load(model).reading_files(**_given(file_format)), files)
    print(json_text(asdict(advice)) if as_json else as_text(advice))


def inspect(file: Path, output: Path | None, **file_format: Any) -> None:
    from simshot.data.inspect import inspect_file
    from simshot.data.write import write_csv

    _refuse_overwriting(output, [file])
    inspection = inspect_file(file, _file_format(file_format))
    print(inspection.text())
    if output:
        write_csv(inspection.table, output)


def init(folder: Path, files: list[Path], targets: list[str], **file_format: Any) -> None:
    from simshot.scaffold import write_project

    say(write_project(folder, files, targets, _file_format(file_format)))


def design(settings: list[str], output: Path, cases: int) -> None:
    from simshot.config.compose import compose
    from simshot.config.project import project_root
    from simshot.data.write import write_csv
    from simshot.stages.job import Job
    from simshot.stages.query import read_query
    from simshot.support.bounds import data_ranges, widened
    from simshot.support.design import cases_to_export

    job = Job(compose(settings), project_root(), Path())
    job.allow_own_modules()
    _refuse_overwriting(output, list(map(job.user_file, job.config.query.train + job.config.query.test)))
    if cases < 1:
        raise SimshotError("--cases must be at least 1.")
    bounds = widened(job.process, data_ranges(job.process, read_query(job)[0]), job.config.support.widen)
    table = cases_to_export(job.process, bounds, cases, job.config.seed)
    # Without its unit in the header, a column would be read back in the plant's `file_unit`.
    write_csv(table.rename(columns={name: job.process.label(name) for name in job.process.variables}), output)
    say(
        f"Wrote {cases} cases to {output}. Fill in the blanks, then set simulator=table simulator.table=FILE."
    )


def ui(port: int) -> None:
    from simshot.tracking.ui import serve_ui

    serve_ui(port)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _file_format(options: dict[str, Any]) -> "FileFormat":
    from simshot.process import FileFormat

    return FileFormat.parse(_given(options), "process.file")


def _refuse_overwriting(output: Path | None, inputs: list[Path]) -> None:
    if not output:
        return
    if output.is_symlink() or (output.exists() and not output.is_file()):
        raise SimshotError(f"--output '{output}' is a folder, a link or a device. Name a plain file.")
    if output.exists() and any(file.exists() and output.samefile(file) for file in inputs):
        raise SimshotError(f"--output '{output}' is one of the input files. Name a new file.")
