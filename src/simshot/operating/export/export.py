"""Writing a model as a file that needs no Python."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from simshot.errors import SimshotError
from simshot.operating.export.portable import Added, Portable
from simshot.predictor.predictor import Predictor
from simshot.runtime.extras import require
from simshot.runtime.files import publishing
from simshot.runtime.threads import one_thread


@dataclass(frozen=True, repr=False)
class Exported:
    path: Path
    added: list[Added]  # for each output
    notes: list[str]

    def __repr__(self) -> str:
        return "\n  ".join([f"Wrote {self.path}.", *self.notes])


def export(predictor: Predictor, path: Path) -> Exported:
    write = _writer(path)
    with one_thread():
        portable = Portable.of(predictor)
    with publishing(path) as draft:
        write(portable, draft)
    return Exported(path, portable.added, portable.notes)


def _writer(path: Path) -> Callable[[Portable, Path], None]:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix not in (".onnx", ".xlsx"):
        raise SimshotError(f"Cannot export to '{path}'. Name a file that ends with .onnx or .xlsx.")
    if suffix == ".xlsx":
        from simshot.operating.export import workbook

        return workbook.write
    require("onnx", "Writing ONNX")
    from simshot.operating.export import graph

    return graph.write
