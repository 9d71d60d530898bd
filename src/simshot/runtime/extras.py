"""Libraries that only one feature needs, and the extra of simshot that installs each."""

from importlib.util import find_spec

from simshot.errors import SimshotError

EXTRAS = {"CoolProp": "extraction", "fmpy": "fmu", "onnx": "onnx", "ray": "cluster"}


def require(module: str, feature: str) -> None:
    """Refuse a `feature` whose library is absent, without importing that."""
    if not find_spec(module):
        raise lacking(module, EXTRAS[module], feature)


def lacking(library: str, extra: str, feature: str) -> SimshotError:
    # Double quotes serve in every shell, Windows' too.
    return SimshotError(f'{feature} needs {library}, which is not installed: pip install "simshot[{extra}]"')
