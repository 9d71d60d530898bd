"""Which installed libraries some source files import, and their versions."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions, version
from pathlib import Path

from simshot.runtime.sources import imports_of


def imported_libraries(files: Iterable[Path], named: Iterable[str] = ()) -> set[str]:
    """The top-level modules that they import or that are `named`, but for Python's, simshot and their own."""
    files = list(files)
    names = [*named, *(name for file in files for name in imports_of(file, "simshot"))]
    tops = {name.replace(":", ".").partition(".")[0] for name in names}
    own = {name for file in files for name in (file.stem, file.parent.name)}
    return tops - own - sys.stdlib_module_names - {"simshot", ""}


def pins(modules: Iterable[str]) -> list[str]:
    """`name==version` of each distribution that provides one of these top-level modules."""
    return sorted({pin for module in modules for pin in _pins(module)}, key=str.lower)


@cache
def _pins(module: str) -> list[str]:
    try:
        versions = {distribution(module).name: version(module)}
    except PackageNotFoundError:
        versions = {name: version(name) for name in _distributions().get(module, ())}
    return [f"{name}=={each.partition('+')[0]}" for name, each in versions.items()]  # PyPI has no '+cpu'


_distributions = cache(packages_distributions)  # which reads every installed library's list of files
