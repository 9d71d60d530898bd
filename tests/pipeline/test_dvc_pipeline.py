"""The pipeline under real DVC. The tests share one finished project, and each works on a copy of it."""

import json
import re
import shutil

import pytest

from tests.pipeline.project import Project, copy_of_simshot, plant_rows

STAGES = ["query", "support", "pretrain", "finetune", "select", "evaluate", "advise", "report"]
SETS = ("out/stages/query/train.parquet", "out/stages/support")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dvc")
    project = Project(folder / "plant", code=copy_of_simshot(folder / "simshot")).with_reactor().under_dvc()
    project.call("dvc", "add", "plant.csv")
    assert repro(project) == STAGES
    commit(project)
    return project


@pytest.fixture
def copy(finished, tmp_path):
    shutil.copytree(finished.root, tmp_path / "plant")
    shutil.copytree(finished.code.parent, tmp_path / "simshot")
    return Project(tmp_path / "plant", code=tmp_path / "simshot" / "src")


def repro(project, *targets):
    """The stages that ran, apart from the two that always do."""
    ran = re.findall(r"^> simshot stage (\w+)", project.call("dvc", "repro", *targets), re.MULTILINE)
    return [stage for stage in ran if stage in STAGES]


def commit(project):
    project.call("git", "add", "--all")
    project.call("git", "commit", "--quiet", "--message", "Results")


def test_a_second_repro_skips_every_stage_and_changes_no_file(copy):
    copy.append("params.yaml", "# A remark is no change.")
    assert repro(copy) == []
    assert copy.call("git", "status", "--porcelain").split() == ["M", "params.yaml"]


EDITS = {
    "params.yaml": ("params.yaml", "finetune.patience: 7", ["finetune", "select", "evaluate"]),
    "conf": ("conf/process/reactor.yaml", "advice: {largest_move: 0.1}", ["advise"]),
    "process": ("params.yaml", "process.variables.feed.limits: [1, 8]", STAGES),
    "data": ("plant.csv", "70,3,55", ["query", "support"]),  # a slow simulator follows the labels
    "simulator": ("reactor.py", "# edited", ["support", "finetune", "select", "evaluate"]),
    "report page": ("../simshot/src/simshot/report/page.css", "/* edited */", ["report"]),
    "messages": ("../simshot/src/simshot/errors.py", "# reworded", ["advise"]),  # the model has a copy
    "model": ("../simshot/src/simshot/models/neural/learner.py", "# edited", STAGES[2:7]),
}


@pytest.mark.parametrize(("file", "line", "stale"), EDITS.values(), ids=EDITS)
def test_an_edit_makes_only_the_stages_that_read_it_stale(copy, file, line, stale):
    copy.append(file, line)
    copy.call("simshot", "stage", "configure")
    status = json.loads(copy.call("dvc", "status", "--json"))
    assert [stage for stage in STAGES if stage in status] == stale


def test_new_labels_repeat_no_pretraining_and_the_old_sets_come_back(copy):
    old = [copy.digest(name) for name in SETS]
    plant_rows(55).to_csv(copy / "plant.csv", index=False)
    assert repro(copy, "pretrain") == ["query", "support"]
    copy.call("dvc", "add", "plant.csv")
    copy.edit("conf/simulator/reactor.yaml", "5.0", "6.0")
    assert repro(copy, "support") == ["support"]
    assert not {copy.digest(name) for name in SETS} & set(old)
    assert re.search(r"simulator.holdup_t +5.0 +6.0", copy.call("dvc", "params", "diff"))
    commit(copy)

    copy.call("git", "checkout", "--quiet", "HEAD~1")
    copy.call("dvc", "checkout")
    assert [copy.digest(name) for name in SETS] == old
    assert len((copy / "plant.csv").read_text().splitlines()) == 51


def test_a_clone_pulls_everything_from_a_folder_remote(copy, tmp_path):
    copy.call("dvc", "remote", "add", "--default", "store", tmp_path / "remote")
    copy.call("dvc", "push")
    commit(copy)
    copy.call("git", "clone", "--quiet", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone", code=copy.code)
    clone.call("dvc", "pull")

    for name in (*SETS, "plant.csv", "out/model", "out/report.html"):
        assert clone.digest(name) == copy.digest(name), name


def test_going_back_to_earlier_settings_comes_from_the_run_cache_and_keeps_the_users_files(copy):
    own = ["out/plots/mine.png", "out/model/notes.txt", "out/model/data/plant.csv"]
    for name in own:
        (copy / name).write_text("mine")
    settings, metrics = (copy / "params.yaml").read_text(), copy.digest("out/metrics.json")
    copy.append("params.yaml", "finetune.iterations: 40")
    assert repro(copy)[:4] == ["finetune", "select", "evaluate", "advise"]
    (copy / "params.yaml").write_text(settings)
    assert repro(copy) == ["advise"]
    assert copy.digest("out/metrics.json") == metrics
    assert [(copy / name).read_text() for name in own] == ["mine"] * len(own)


def test_an_older_dvc_yaml_misses_no_edit_and_loses_no_file(copy):
    copy.edit("dvc.yaml", "pretrain, network, search, seed, trainer]", "seed]")
    copy.edit("dvc.yaml", "out/model: {persist: true}", "out/model")
    copy.call("dvc", "commit", "--force")
    copy.append("params.yaml", "pretrain.final_iterations: 50")
    copy.call("simshot", "stage", "configure")
    assert "pretrain" in json.loads(copy.call("dvc", "status", "--json"))

    (copy / "out/model/notes.txt").write_text("mine")
    assert "notes.txt" in copy.refusal("dvc", "repro")
    copy.edit("dvc.yaml", "deps: [out/stages/support]", "deps: [reactor.py]")
    assert "does not watch out/stages/support" in copy.refusal("simshot", "stage", "configure")


def test_metrics_and_plots_are_shown(copy):
    shown = json.loads(copy.call("dvc", "metrics", "show", "--json"))
    assert shown[""]["data"]["out/metrics.json"]["data"] == copy.read("out/metrics.json")
    copy.call("dvc", "plots", "show")
    page = (copy / "dvc_plots/index.html").read_text()
    assert all(title in page for title in ("Search progress", "by iteration", "Test rows"))
    assert not copy.call("git", "status", "--porcelain")


@pytest.mark.slow
def test_a_changed_setting_reruns_what_follows_it_and_a_clone_registers_the_model(copy):
    copy.append("params.yaml", "finetune.iterations: 40")
    assert repro(copy)[:3] == ["finetune", "select", "evaluate"]
    for name in copy.root.glob("mlflow.db*"):
        name.unlink()
    assert repro(copy) == []
    copy.call("simshot", "predict", "models:/reactor@champion", "plant.csv", "--output", "result.csv")


@pytest.mark.slow
def test_experiments_set_a_group_a_listed_key_and_a_new_key(copy):
    plant_rows(55).to_csv(copy / "plant.csv", index=False)  # not yet added to DVC, and not to be lost
    changes = ("-S", "experiment=learning_curve", "-S", "seed=3", "-S", "++search.trials=3")
    copy.call("dvc", "exp", "run", "--name", "tried", *changes, "-S", "++pretrain.final_iterations=50")

    settings = copy.read("out/stages/config.json")
    assert settings["learning_curve"]["seeds"] and settings["seed"] == 3
    assert len(copy.read("out/stages/pretrain/study.json")["trials"]) == 3
    assert len((copy / "plant.csv").read_text().splitlines()) == 56
    assert "tried" in copy.call("dvc", "exp", "show", "--csv")
