"""How conf/, params.yaml and the command line become the settings."""

import json
import sys

import numpy as np
import pytest

from simshot.config.compose import compose, launch
from simshot.config.models import built_in_candidates
from simshot.config.overrides import GROUPS
from simshot.config.project import TEMPLATE
from simshot.data.rows import Rows
from simshot.errors import SimshotError
from simshot.fitting.candidates import build_candidates
from simshot.fitting.query import Training
from simshot.stages import compute
from simshot.stages.job import Job
from tests.pipeline.project import Project

CONF = TEMPLATE / "conf"
OPTIONS = [(group, path.stem) for group in GROUPS for path in sorted(CONF.glob(f"{group}/*.yaml"))]
OPTIONS += [("model", name) for name in built_in_candidates() if ("model", name) not in OPTIONS]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    return tmp_path


@pytest.fixture
def write(folder):
    def write(name, text):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")

    return write


def swept(*settings):
    jobs = []
    launch(jobs.append, settings, multirun=True)
    return jobs


def test_conf_then_params_then_the_command_line(write):
    assert compose().search.trials == 50
    write("conf/search/default.yaml", (CONF / "search/default.yaml").read_text().replace("50", "40"))
    assert compose().search.trials == 40
    write("params.yaml", "search: {trials: 30}")
    assert compose().search.trials == compose(["experiment=smoke"]).search.trials == 30
    assert compose(["search.trials=20"]).search.trials == swept("search.trials=20")[0].search.trials == 20


def test_a_project_can_replace_the_main_file_and_is_found_from_a_subfolder(write, monkeypatch):
    write("conf/config.yaml", (CONF / "config.yaml").read_text().replace("\nseed: 0", "\nseed: 7"))
    write("params.yaml", "seed: null\nmodel: ridge")
    monkeypatch.chdir("conf")
    assert (compose().seed, compose().model.contenders, swept()[0].seed) == (7, ["ridge"], 7)


def test_the_params_file_that_ships_changes_nothing(write):
    bare = compose()
    write("params.yaml", (TEMPLATE / "params.yaml").read_text())
    assert compose() == bare


def test_null_in_params_switches_off_what_a_process_brings(write):
    write("params.yaml", "advice:\n  problems:\n    most_production: null")
    config = compose()
    assert list(config.advice.resolved(config.process)) == ["least_water"]


def test_another_option_sets_aside_the_values_written_for_the_old_one(write, capsys):
    write("params.yaml", "simulator: table\nsimulator.table: cases.csv")
    assert compose(["simulator=table"]).simulator == {"table": "cases.csv"}
    assert compose(["simulator=none"]).simulator == {}
    assert "sets aside simulator.table" in capsys.readouterr().err


def test_a_search_range_can_become_a_list_a_value_or_another_range(write):
    write("params.yaml", "network.sizes.nodes: {high: 9, low: 4}\nnetwork.rates.l2: {low: 0.0, high: 0.1}")
    overrides = ["model=lstm", "network.sizes.layers=[1,3]"]
    for config in (compose(overrides), *swept(*overrides)):
        space = config.candidates["lstm"]["space"]
        assert (space["layers"], space["nodes"]) == ([1, 3], {"low": 4, "high": 9})
        assert space["l2"] == {"low": 0, "high": 0.1}
    assert compose(["network.rates.l2=0"]).network.rates.l2 == 0


@pytest.mark.parametrize(
    "name", ["a=b.csv", "two words.csv", "1,2.csv", "été (v2).csv", "it's.csv", "007", "[a].csv", "a\\b#.csv"]
)
def test_any_path_can_be_typed_or_written_in_params(write, name):
    write(name, "")
    typed = [f"query.train={name}", f"out={name}.results"]
    write("params.yaml", f"query.test: [{json.dumps(name, ensure_ascii=False)}]")
    config = compose(typed)
    assert (config.query.train, config.query.test, config.out) == ([name], [name], f"{name}.results")
    assert [(job.query.train, job.out) for job in swept(*typed)] == [([name], f"{name}.results/0")]


def test_lists_and_sweeps_of_awkward_paths():
    assert compose(["query.train=[é 1.csv, b=2.csv]"]).query.train == ["é 1.csv", "b=2.csv"]
    assert [job.query.train for job in swept("query.train=é.csv,b.csv")] == [["é.csv"], ["b.csv"]]


def test_a_sweep_over_lists_names_each_job_by_its_own():
    jobs = swept("finetune.freeze=[],[layers]")
    assert [job.finetune.freeze for job in jobs] == [[], ["layers"]]
    assert [job.varied for job in jobs] == [["finetune.freeze=[]"], ["finetune.freeze=[layers]"]]


def test_a_sweep_runs_every_combination_of_groups_and_values(write):
    write("params.yaml", "seed: 5\nmodel: lstm")
    jobs = swept("model=ridge,hybrid", "query.shots=25,50")
    assert [(job.model.contenders[0], job.query.shots, job.seed) for job in jobs] == [
        (model, shots, 5) for model in ("ridge", "hybrid") for shots in (25, 50)
    ]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("sede=1", "Did you mean 'seed'"),
        ("search.trails=3", "search.trails: there is no such setting"),
        ("model=rigde", "Did you mean 'ridge'"),
        ("experiment=smok", "Did you mean 'smoke'"),
        ("model.contenders=[rigde]", "Did you mean 'ridge'"),
        ("candidates.few_input.most_inputs=3", "Did you mean 'few_inputs'"),
        ("process.variables.feed_flow.limit=[1,2]", "feed_flow.limit: there is no such setting"),
        ("candidates.trees.auto=no", "takes true, false, or a list"),
        ("candidates.trees.auto=[stedy]", "a list from .steady, "),
        ("pretrain.needed=false", "follows from `model`"),
        ("fingerprint.query=x", "Unknown setting 'fingerprint'"),
        ("simulator=table", "simulator.table needs a value"),
        ("simulator.table=cases.csv", "simulator=table"),
        ("seed=-1", "seed"),
        ("seed=0,1", "Add -m"),
        ("seed", "KEY=VALUE"),
    ],
)
def test_a_setting_that_means_nothing_is_refused_by_name(setting, message):
    with pytest.raises(SimshotError, match=message):
        compose([setting])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sede: null", "Did you mean 'seed'"),
        ("query: {shot: 3}", "query.shot"),
        ("search: null\nsearch: {trials: 3}", "duplicate key search"),
        ("search.trials: 2\nsearch: {trials: 3}", "search.trials twice"),
        ("seed: [", "not valid YAML"),
        ("- seed", "key: value"),
    ],
)
def test_a_fault_in_params_is_refused_by_name(write, text, message):
    write("params.yaml", text)
    with pytest.raises(SimshotError, match=message):
        compose()


@pytest.mark.parametrize(("group", "option"), OPTIONS)
def test_every_option_composes_and_builds_its_candidates(folder, group, option):
    # A process and its simulator share a name.
    process = [f"process={option}"] * (group == "simulator" and (CONF / f"process/{option}.yaml").exists())
    config = compose([*process, f"{group}={option}", *["simulator.table=cases.csv"] * (option == "table")])
    assert config.choices[group] == option

    setup, no_rows = compute.setup(Job(config, folder, folder)), np.empty((0, len(config.process.inputs)))
    candidates = build_candidates(
        setup, Training(Rows.of(config.process, no_rows), np.empty(0), False), {}, None
    )
    assert set(candidates) == {*config.model.contenders, *config.model.baselines}


@pytest.mark.parametrize(("setting", "is_offered"), [("model=last", False), ("model.baselines=[last]", True)])
def test_what_can_only_be_a_baseline_is_not_offered_as_a_model(setting, is_offered):
    with pytest.raises(SimshotError, match="Choose from") as refusal:
        compose([setting])
    assert ("last_result" in str(refusal.value)) == is_offered


def test_a_stock_baseline_contends_when_asked_to():
    model = compose(["candidates.ridge.auto=true"]).model
    assert "ridge" in model.contenders and list(model.baselines) == ["last_result", "simulator"]
    # Glycerin asks for `fsl_lstm`, but the user's own list of baselines comes first.
    model = compose(["model.baselines=[fsl_lstm]"]).model
    assert "fsl_lstm" not in model.contenders and "ridge" in model.contenders


def test_the_page_on_settings_names_every_key_and_option():
    page = (TEMPLATE / "docs/settings.md").read_text(encoding="utf-8")
    config = compose().model_dump(exclude={"choices", "sweep", "varied", "fingerprint", "candidates"})
    del config["pretrain"]["needed"], config["support"]["needed"], config["simulator"]
    keys = [key for values in config.values() if isinstance(values, dict) for key in values]
    keys += [*config, *config["process"]["variables"]["production"], *(option for _, option in OPTIONS)]
    assert [key for key in keys if f"{key}`" not in page and f"{key}." not in page] == []


def test_options_may_stand_anywhere_but_must_exist(folder):
    project = Project(folder)
    assert "trials: 3" in project.call("simshot", "run", "seed=1", "--show", "search.trials=3")
    assert "--multi" in project.refusal("simshot", "run", "seed=1", "--multi")
    assert "Did you mean 'query'" in project.refusal("simshot", "stage", "querry")
