"""Run benchmarks, and put each one's method and figures into its section of docs/benchmarks.md."""

import argparse
import os
import re
from importlib import import_module
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # as the command line does
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"


def section(method: str, figures: list[dict]) -> str:
    lines = [method.strip(), "", "| Figure | Measured | Target | Met | Beside it |", "|---|---|---|---|---|"]
    for figure in figures:
        measured = figure["measured"]
        shown = f"{measured:,.0f}" if abs(measured) >= 1000 else f"{measured:.4g}"
        met = {True: "yes", False: "**no**"}[bool(figure["met"])] if figure["target"] else ""
        cells = (
            figure["what"],
            f"{shown} {figure['unit']}".strip(),
            figure["target"],
            met,
            figure.get("peer", ""),
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    names = re.findall(r"<!-- (\w+) -->", PAGE.read_text(encoding="utf-8"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(names)}")
    for name in parser.parse_args().names or names:
        if name not in names:
            parser.error(f"no benchmark '{name}': choose from {', '.join(names)}")
        module = import_module(f"benchmarks.{name}")
        text = section(module.__doc__, module.measure())
        print(text, flush=True)
        before, mark, rest = PAGE.read_text(encoding="utf-8").partition(f"<!-- {name} -->\n")
        PAGE.write_text(
            before + mark + text + "\n" + rest[rest.index(f"<!-- /{name} -->") :], encoding="utf-8"
        )


if __name__ == "__main__":
    main()
