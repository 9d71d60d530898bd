"""Names stay as they were written, and a process written in params.yaml stands alone."""

import sys

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st

from simshot.cli import parser
from simshot.config.compose import compose, launch
from simshot.config.overrides import overrides

NAMES = ["140214_2", "007", "1e3", "1.10", "0x1F", "12:30", "2024-03-01", "no", "On", "true", "inf", "null"]
VARIABLES = "{flow: {role: manipulated}, 101: {role: disturbance, tag: 1_0}, no: {role: output}}"


@pytest.fixture(autouse=True)
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    return tmp_path / "params.yaml"


def test_a_list_of_names_is_text_wherever_it_is_written(params):
    listed = f"[{', '.join(NAMES)}]"
    assert compose([f"query.test_runs={listed}"]).query.test_runs == NAMES
    params.write_text(f"query:\n  test_runs: {listed}\n  test_share: 1e-1")
    assert (compose().query.test_runs, compose().query.test_share) == (NAMES, 0.1)


@pytest.mark.parametrize("name", ["1_0", "010", "true"])
def test_a_single_name_is_text_too(params, name):
    keys = ["query.test", "process.file.sheet", "process.variables.boilup.tag", "simulator.table"]
    typed = compose(["simulator=table", *(f"{key}={name}" for key in keys)])
    params.write_text("simulator: table\n" + "".join(f"{key}: {name}\n" for key in keys))
    for config in (typed, compose()):
        process = config.process
        found = [*config.query.test, process.file.sheet, process.variables["boilup"].tag]
        assert [*found, config.simulator["table"]] == [name] * 4


def test_null_still_clears_and_a_sweep_still_sweeps():
    assert compose(["query.test=null", "process.run=null"]).process.run is None
    jobs = []
    launch(jobs.append, ["query.test_runs=[1_0,'a,b'],[007]"], multirun=True)
    assert [job.query.test_runs for job in jobs] == [["1_0", "a,b"], ["007"]]


@given(st.lists(st.text("01_.e-x:\\é( )#=", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=3))
def test_any_typed_name_reaches_hydra_unchanged(tmp_path_factory, names):
    typed = overrides(tmp_path_factory.getbasetemp(), [f"query.test_runs=[{','.join(names)}]"])
    assert OverridesParser.create().parse_override(typed[-1]).value() == names


def test_one_string_of_overrides_keeps_its_backslashes():
    text = r'query.train=C:\new\a#1.csv "query.test=[\\server\my share\b.csv]"'
    query = compose(parser().parse_args(["run", "--overrides", text]).overrides).query
    assert (query.train, query.test) == ([r"C:\new\a#1.csv"], [r"\\server\my share\b.csv"])


@pytest.mark.parametrize(
    "text",
    [
        f"process: {{name: pump, kind: steady, variables: {VARIABLES}}}",
        f"process: glycerin\nprocess.name: pump\nprocess.kind: steady\nprocess.variables: {VARIABLES}",
    ],
)
def test_a_process_written_in_params_takes_nothing_from_the_example(params, text):
    params.write_text(text)
    config = compose()
    process = config.process
    assert (process.inputs, process.outputs, process.variables["101"].tag) == (["flow", "101"], ["no"], "1_0")
    assert (process.time, config.simulator, config.query.builtin, config.advice.problems) == (
        None,
        {},
        None,
        {},
    )


def test_a_whole_list_of_variables_replaces_that_of_a_chosen_process(params):
    params.write_text(f"process: tanks\nprocess.variables: {VARIABLES}")
    assert (list(compose().process.variables), compose().process.step_s) == (["flow", "101", "no"], 4)


def test_less_than_a_whole_list_edits_the_chosen_process(params):
    params.write_text("process:\n  variables:\n    boilup: {role: disturbance}")
    process = compose().process
    assert (len(process.variables), process.variables["boilup"].role) == (14, "disturbance")
