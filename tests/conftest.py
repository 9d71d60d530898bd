from pathlib import Path

import pytest
from hypothesis import settings

import simshot  # noqa: F401  (switches telemetry off before any library loads)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def measured():
    """The folder of other people's measurements, which the project may not hold a copy of."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the published data sets in ../shared/data; docs/benchmarks.md says where they are")
    return SHARED_DATA
