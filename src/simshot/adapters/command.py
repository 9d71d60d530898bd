"""An outside program, run once for each case in a new folder."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simshot.adapters.attachment import Attachment, File, attachments
from simshot.adapters.base import Adapter
from simshot.adapters.cases import Course, Failure, Floats, picked
from simshot.adapters.protocol import filled, read_results
from simshot.adapters.solver import TimeLimit
from simshot.errors import SimshotError
from simshot.runtime import guard
from simshot.runtime.files import json_text
from simshot.runtime.sources import script_modules
from simshot.runtime.words import count
from simshot.simulators.base import NOTHING, UNSETTLED, Parameter

CASE, RESULTS, PYTHON = "case.json", "results.json", "{python}"
MOST_READ_BYTES = 20_000_000  # from the end of what it writes
SHOWN_LETTERS = 300


class Command(Adapter):
    """Runs `arguments`, a list that no shell sees, in a folder with case.json, `files` and `templates`.

    `{name}` stands for an input or parameter, in an argument or a template. Results are read from the file
    `output`, or else from what it prints: as a JSON object, or as `name = value` lines. A `dynamic` program
    is given a whole run, with `time` and each input as a list, and answers with lists.
    """

    is_outside = True

    def __init__(
        self,
        arguments: Sequence[str | os.PathLike[str]],
        inputs: Sequence[str],
        results: Sequence[str],
        parameters: Mapping[str, Parameter] = NOTHING,
        *,
        files: Sequence[File] = (),
        templates: Sequence[File] = (),
        output: str = RESULTS,
        dynamic: bool = False,
        time_limit_s: TimeLimit = "auto",
        installed: bool = True,  # whether to insist on the program now: a saved model opens without it
    ) -> None:
        super().__init__(inputs, results, parameters, time_limit_s)
        if not (isinstance(arguments, list | tuple) and arguments):
            raise SimshotError(
                "Give `arguments` as a list, such as ['./solver', '{feed}']. No shell splits it."
            )
        if Path(output).is_absolute() or ".." in Path(output).parts:
            raise SimshotError(
                f"`output` is '{output}'. Name a file inside the folder that the program runs in."
            )
        if dynamic and (taken := {"time", "start"} & {*self.inputs, *self.parameters}):
            raise SimshotError(f"A dynamic program is given '{taken.pop()}' by simshot. Choose another name.")
        self.output, self.has_state = output, dynamic
        self.arguments = [PYTHON if str(each) == sys.executable else str(each) for each in arguments]
        self.templates = attachments(templates)
        found = [*(self._named_files() if installed else ()), *attachments(files)]
        written = {CASE, output, *(each.name for each in self.templates)}
        attached = {each.name: each for each in found}
        self.files = [each for name, each in attached.items() if name not in written]
        if installed:
            self._check_program()
            self._check_templates()
        options = {"files": self.files, "templates": self.templates, "output": output, "dynamic": dynamic}
        self.rebuilt_from(
            self.arguments, self.inputs, self.results, self.parameters, **options, installed=False
        )

    def _named_files(self) -> Iterator[Attachment]:
        """The files among the arguments, which then name the copies. Of absolute paths, only a script's."""
        is_first = True
        for place, argument in enumerate(self.arguments):
            path = Path(argument)
            is_installed = place == 0 and (path.is_absolute() or path.name == argument)
            if is_installed or not os.path.isfile(path) or (path.is_absolute() and not is_first):  # noqa: PTH113
                continue
            is_first, copy = False, Attachment.of(path)
            self.arguments[place] = f"./{copy.name}" if place == 0 else copy.name
            yield copy
            for module in script_modules(path):
                name = (Path(copy.name).parent / module.relative_to(path.parent)).as_posix()
                yield Attachment(name, Attachment.of(module).content)

    def _check_program(self) -> None:
        program = self.arguments[0]
        copies = [each for each in (*self.files, *self.templates) if f"./{each.name}" == program]
        if not (program == PYTHON or (copies[0].executable if copies else shutil.which(program))):
            raise SimshotError(
                f"The program '{program}' cannot be run. Install it, give its full path, or write ./NAME for "
                "an executable file of the project. Each argument is an item of the list."
            )

    def _check_templates(self) -> None:
        names = [f"{{{name}}}" for name in (*self.inputs, *self.parameters)]
        for template in self.templates:
            if not any(name in _text_of(template) for name in names):
                raise SimshotError(
                    f"The template '{template.name}' holds none of {', '.join(names)}. Add them."
                )

    def solve(self, inputs: Floats, parameters: Floats) -> Sequence[float]:
        if self.has_state:
            raise Failure(f"{UNSETTLED}: a dynamic program is only given runs")
        return picked(self._answer(inputs | parameters), self.results)

    def follow(self, course: Course) -> Iterator[Sequence[float]]:
        if not np.isfinite(course.inputs).all():
            raise Failure("an input was blank")
        inputs = dict(zip(self.inputs, course.inputs.T.tolist(), strict=True))
        found = self._answer(
            {"time": course.time.tolist(), **inputs, **course.parameters, "start": course.measured(0)}
        )
        if short := [name for name in self.results if np.shape(found.get(name, ())) != (course.rows,)]:
            raise Failure(f"it gave no JSON list of {count(course.rows, 'value')} for {', '.join(short)}")
        for row in range(course.rows):
            yield picked({name: found[name][row] for name in self.results}, self.results)

    def _answer(self, case: Mapping[str, Any]) -> Mapping[str, Any]:
        with tempfile.TemporaryDirectory(dir=guard.scratch, ignore_cleanup_errors=True) as name:
            folder, printed, errors = (Path(name, part) for part in ("case", "printed", "errors"))
            self._prepare(folder, case)
            with (folder / CASE).open() as given, printed.open("w") as out, errors.open("w") as err:
                status = subprocess.run(
                    [filled(argument, {**case, "python": sys.executable}) for argument in self.arguments],
                    cwd=folder,
                    stdin=given,
                    stdout=out,
                    stderr=err,
                    # Where there is no guard to end it and all that it has started.
                    timeout=None
                    if guard.scratch or isinstance(self.time_limit_s, str)
                    else self.time_limit_s,
                ).returncode
            try:
                if status:
                    raise Failure(f"it ended with status {status}")
                written = folder / self.output
                return read_results(_end_of(written if written.is_file() else printed), self.results)
            except Failure as failure:
                said = " ".join((_end_of(errors).strip() or _end_of(printed)).split())[-SHOWN_LETTERS:]
                raise Failure(
                    f"{failure}, and its last words were: {said}" if said else str(failure)
                ) from None

    def _prepare(self, folder: Path, case: Mapping[str, Any]) -> None:
        folder.mkdir()
        (folder / CASE).write_text(json_text(case) + "\n", encoding="utf-8")
        for file in (*self.files, *self.templates):
            file.write(folder)
        for template in self.templates:
            (folder / template.name).write_bytes(
                filled(_text_of(template), case).encode(errors="surrogateescape")
            )


def _text_of(template: Attachment) -> str:
    return template.content.tobytes().decode(errors="surrogateescape")  # any other encoding passes through


def _end_of(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - MOST_READ_BYTES, 0))
        return file.read().decode("utf-8-sig", errors="replace")
