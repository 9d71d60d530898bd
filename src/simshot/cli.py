"""The command line: parses arguments and prints errors. `commands` does the work."""

import argparse
import atexit
import errno
import gc
import io
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from simshot.errors import SimshotError
from simshot.runtime.stopping import stop_on_signals
from simshot.runtime.threads import ONE_THREAD

MODEL_HELP = "a model folder, or a registry address such as models:/glycerin@champion"

OBJECTS_PER_COLLECTION = 50_000  # Python's own is 700
UNREAD_STATUS = 141  # as for a program that SIGPIPE ends


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="simshot",
        description="Process models from an imperfect simulator and very few plant measurements.",
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, reads_files: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if reads_files:
            group = sub.add_argument_group("needed only if a file is ambiguous")
            group.add_argument("--day-first", action="store_const", const=True, help="10/3/17 is 10 March")
            group.add_argument("--month-first", dest="day_first", action="store_const", const=False)
            group.add_argument(
                "--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,"
            )
            group.add_argument("--timezone", help="the zone of the file's clock, such as Europe/Berlin")
            group.add_argument("--sheet", help="the sheet of a workbook")
            group.add_argument(
                "--good-code",
                dest="good_codes",
                action="append",
                metavar="CODE",
                help="a status that is good",
            )
            group.add_argument("--ignore", action="append", metavar="COLUMN", help="a column to pass over")
        return sub

    run = command("run", "run the whole pipeline in one process")
    run.add_argument(
        "settings", nargs="*", metavar="KEY=VALUE", help="such as process=tanks query.train=FILE"
    )
    run.add_argument("-m", "--multirun", action="store_true", help="run every combination: seed=0,1")
    run.add_argument("--show", action="store_true", help="print the composed settings and stop")
    run.add_argument("--overrides", type=_words, default=[], help="settings in one string, for `mlflow run`")

    predict = command("predict", "predict every row of a file, with intervals", reads_files=True)
    predict.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    predict.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="further files are joined in time"
    )
    predict.add_argument("--output", required=True, type=Path, metavar="FILE")
    predict.add_argument(
        "--correct-bias", action="store_true", help="let each measured output correct later rows"
    )

    advise = command(
        "advise", "sensitivities and set-points, from the latest rows of a file", reads_files=True
    )
    advise.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    advise.add_argument("files", nargs="+", type=Path, metavar="FILE")
    advise.add_argument("--json", dest="as_json", action="store_true", help="print JSON instead of text")
    many: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}
    advise.add_argument("--target", dest="targets", metavar="NAME=VALUE", help="values to reach", **many)

    check = command("check", "compare new results with a model; exit status 3 means drift", reads_files=True)
    check.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    check.add_argument("files", nargs="+", type=Path, metavar="FILE")
    check.add_argument("--json", dest="as_json", action="store_true", help="print JSON instead of text")
    check.add_argument(
        "--confirmed",
        dest="must_confirm",
        action="store_true",
        help="exit with 3 only for a confirmed drift: use it if you check after every result",
    )

    update = command("update", "let a model learn from new results", reads_files=True)
    update.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    update.add_argument("files", nargs="+", type=Path, metavar="FILE")
    update.add_argument("--output", type=Path, metavar="DIR", help="needed unless MODEL is in the registry")

    suggest = command("suggest", "choose the next tests", reads_files=True)
    suggest.add_argument("model", metavar="MODEL", help=f"{MODEL_HELP}; or a project that has no results yet")
    suggest.add_argument("--count", required=True, type=int, metavar="N", help="how many tests")
    suggest.add_argument("--among", type=Path, metavar="FILE", help="choose among this file's rows")
    suggest.add_argument("--problem", metavar="NAME", help="serve this advice problem")
    suggest.add_argument("--output", required=True, type=Path, metavar="CSV")

    export = command("export", "write a model that needs no Python")
    export.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    export.add_argument("--output", required=True, type=Path, metavar="FILE", help=".onnx or .xlsx")

    inspect = command("inspect", "show what is read from a file", reads_files=True)
    inspect.add_argument("file", type=Path, metavar="FILE")
    inspect.add_argument("--output", type=Path, metavar="FILE", help="write the clean wide table")

    init = command("init", "write a new project", reads_files=True)
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--from", dest="files", type=Path, metavar="FILE", help="the plant's data", **many)
    init.add_argument("--target", dest="targets", metavar="COLUMN", help="what to predict", **many)

    design = command("design", "write the cases to run in an outside simulator")
    design.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    design.add_argument("--output", required=True, type=Path, metavar="FILE")
    design.add_argument("--cases", type=int, default=200, help="how many (default: %(default)s)")

    command("ui", "open the MLflow page of this project").add_argument("--port", type=int, default=5000)
    command("stage", "run one stage, as dvc.yaml does").add_argument("name")
    return top


def _words(text: str) -> list[str]:
    """Split at spaces outside quotes. A backslash is part of a Windows path, and escapes nothing."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    return list(words)


def main(argv: Sequence[str] | None = None) -> int:
    top = parser()
    arguments, rest = top.parse_known_args(argv)
    if "settings" in arguments and not any(word.startswith("-") for word in rest):
        arguments.settings += rest  # options may stand between settings
    elif rest:
        top.error(f"unrecognized arguments: {' '.join(rest)}")
    options = vars(arguments)
    name = options.pop("command")

    os.environ.update(ONE_THREAD)  # the matrices are small, so threads would also slow them
    _collect_garbage_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console may lack a tag's letters
    stopped_by = stop_on_signals()
    if name == "stage":
        from simshot.runtime.under_dvc import stop_with_dvc

        stop_with_dvc()
    try:
        status = getattr(import_module(f"simshot.commands.{name}"), name)(**options)
        sys.stdout.flush()  # so that a failure to write is met here, and not as Python shuts down
    except SimshotError as error:
        return _fail(str(error))
    except OSError as error:
        if isinstance(error, BrokenPipeError) and _is_unread():
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more
            return UNREAD_STATUS
        return _fail(_explained(error))
    except KeyboardInterrupt:
        return _fail("Interrupted. Run the same command again to resume.", 128 + signal.SIGINT)
    return 128 + stopped_by[0] if stopped_by else status or 0


def _collect_garbage_seldom() -> None:
    """The libraries make a million lasting objects. Searching them again and again costs up to a second."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # which spares the last searches, as Python shuts down


def _is_unread() -> bool:
    """Whether the output's reader has left, as `head` does. Any other broken pipe is a fault to report."""
    try:
        print(flush=True)
    except BrokenPipeError:
        return True
    return False


def _explained(error: OSError) -> str:
    # Copying a folder gives a list of (source, target, reason), and no errno.
    listed = error.args and isinstance(error.args[0], list)
    text = error.args[0][0][2] if listed else str(error)
    if any(os.strerror(code) in text for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        return f"{text}. The disk is full. Free some space and run again: finished trials are kept."
    return f"{text}. Check the path and its permissions."


def _fail(message: str, status: int = 1) -> int:
    print(f"simshot: {message}", file=sys.stderr)
    return status
