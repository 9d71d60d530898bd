"""A command whose output nobody reads to the end, as with `| head`."""

import os
import subprocess
import sys

import pytest

from tests.pipeline.project import plant_rows


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_it_ends_quietly(tmp_path, unbuffered):
    plant_rows(10).to_csv(tmp_path / "plant.csv", index=False)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "simshot", "inspect", tmp_path / "plant.csv"],
        stdout=writer,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        check=False,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
