import pytest

from simshot.adapters.solver import close_solvers


@pytest.fixture
def notebook(tmp_path_factory):
    """Runs a cell, and gives its names. Later cells share them."""
    names = {"__name__": "__main__"}

    def run(text):
        cell = tmp_path_factory.mktemp("kernel") / "cell.py"
        cell.write_text(text)
        exec(compile(text, cell, "exec"), names)
        return names

    return run


@pytest.fixture(autouse=True)
def no_process_is_left():
    yield
    close_solvers()
