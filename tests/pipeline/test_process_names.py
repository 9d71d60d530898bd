import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from simshot.commands.init import process_name, write_project
from simshot.config.compose import compose
from simshot.process import FileFormat
from tests.pipeline.project import plant_rows

FOLDERS = st.text("aA1_- .é反", min_size=1, max_size=3)


@given(FOLDERS, FOLDERS)
@example("反应器", "Сушилка")
@example("line 1", "line_1")
@example("line-1", "line_1")
@example("1", "plant_1")
@example("Öl", "Äl")
def test_different_folders_give_different_processes(one, other):
    assert (process_name(one) == process_name(other)) == (one == other)


@pytest.mark.parametrize(
    ("folder", "start"), [("反应器", "plant_"), ("No", "plant_No_"), ("line-1", "line-1")]
)
def test_the_project_finds_its_process(tmp_path, monkeypatch, folder, start):
    plant_rows(40).to_csv(file := tmp_path / "plant.csv", index=False)
    write_project(tmp_path / folder, [file], ["conversion"], FileFormat())
    monkeypatch.chdir(tmp_path / folder)
    assert compose().process.name.startswith(start)
