import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

from simshot import SimshotError, load
from simshot.runtime.digests import path_digest
from simshot.runtime.sources import INSTALLED
from simshot.tracking.package import write_model

ROWS = pd.DataFrame({"flow": [2.0, 5.0, 7.0], "heat": [3.0, 4.0, 8.0]})


@pytest.fixture(scope="module")
def folder(first_run, tmp_path_factory):
    return shutil.copytree(first_run.root / "out/model", tmp_path_factory.mktemp("elsewhere") / "model")


@pytest.fixture(scope="module")
def expected(folder):
    return load(folder).predict(ROWS)


@pytest.fixture(scope="module")
def post(folder, serving):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["mlflow", "models", "serve", "-m", str(folder), "--env-manager", "local"]
    with serving(*command, cwd=folder.parent, env=os.environ | path) as address:
        yield lambda **body: requests.post(f"{address}/invocations", timeout=60, **body)


def answered(response):
    assert response.status_code == 200, response.text
    strict = json.loads(response.text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))
    return pd.DataFrame(strict["predictions"])


def test_the_folder_is_the_same_each_time_and_names_no_machine(first_run, tmp_path):
    predictor = load(first_run.root / "out/model")
    for name in ("one", "other"):
        write_model(predictor, tmp_path / name)
    assert path_digest(tmp_path / "one") == path_digest(tmp_path / "other")
    files = [path for path in (tmp_path / "one").rglob("*") if path.is_file()]
    assert not [path for path in files if path.suffix in (".pkl", ".pyc", ".pt")]
    for place in (tmp_path, first_run.root, INSTALLED):
        assert not [path for path in files if str(place).encode() in path.read_bytes()]
    assert "simshot" not in (tmp_path / "one/requirements.txt").read_text()


def loaded_by_mlflow(folder, before="", after=""):
    """In a clean process: where simshot came from, and the predictions."""
    script = f"""
import sys, mlflow, pandas as pd
{before}
model = mlflow.pyfunc.load_model(sys.argv[1])
result = model.predict(pd.DataFrame(dict(heat=[3, 4, 8], flow=[2, 5, 7])))
import simshot
{after}
print(simshot.__file__, result.iloc[:, 0].tolist(), sep="\\n")
"""
    code, values = subprocess.check_output([sys.executable, "-Bc", script, folder], text=True).splitlines()
    return Path(code), json.loads(values)


def test_without_simshot_the_folders_own_code_predicts_the_same(folder, expected):
    uninstall = """
import os
for entry in [entry for entry in sys.path if os.path.isfile(f"{entry}/simshot/__init__.py")]:
    sys.path.remove(entry)
"""
    code, values = loaded_by_mlflow(folder, before=uninstall)
    assert code.is_relative_to(folder)
    assert values == expected.iloc[:, 0].tolist()


def test_the_folders_code_does_not_hide_the_installed_package(folder, expected, first_run, monkeypatch):
    monkeypatch.chdir(first_run.root)
    code, values = loaded_by_mlflow(folder, after="simshot.load('models:/mixer@champion')")
    assert code.is_relative_to(INSTALLED)
    assert values == expected.iloc[:, 0].tolist()


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda rows: rows.astype(int), id="whole numbers"),
        pytest.param(lambda rows: rows[["heat", "flow"]].assign(shift="night"), id="reordered and extra"),
        pytest.param(lambda rows: rows.rename(columns={"flow": "FI-101.PV"}), id="tags"),
        pytest.param(lambda rows: rows.assign(time=[f"2024-02-0{n} 08:00" for n in "123"]), id="times"),
    ],
)
def test_http_takes_columns_as_people_send_them(post, expected, change):
    rows = change(ROWS)
    for response in (
        post(json={"dataframe_records": rows.to_dict("records")}),
        post(json={"dataframe_split": rows.to_dict("split", index=False)}),
        post(json={"inputs": rows.to_dict("list")}),
        post(data=rows.to_csv(index=False), headers={"Content-Type": "text/csv"}),
    ):
        pd.testing.assert_frame_equal(answered(response)[expected.columns], expected, check_dtype=False)


def test_http_estimates_one_blank_and_answers_more_with_null(post, folder, first_run):
    output = first_run.output
    rows = [
        {"flow": 2, "heat": 3, output: None},
        {"flow": None, "heat": 4},
        {"flow": "Bad", "heat": None, output: 9},
    ]
    result = answered(post(json={"dataframe_records": rows}))
    blanks = load(folder).predict(pd.DataFrame({"flow": [2, None], "heat": [3, 4]}))
    np.testing.assert_allclose(result[output], [*blanks[output], np.nan])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"flow": 2}], "heat"),
        ([{"flow": None, "heat": None}], "No row can be computed: 'flow', 'heat'"),
        ([{"x": 1}], "flow"),
    ],
)
def test_http_refuses_bad_input_with_our_message(post, rows, message):
    response = post(json={"dataframe_records": rows})
    assert response.status_code == 400
    assert message in response.json()["message"].partition("Error: ")[2]


POSTED = {
    "flagged": b"flow,flow Quality,heat\n2,Good,3\n0,Bad,4\n",
    "trailing comma": b"flow,heat\n2,3,\n5,4,\n",
    "title and decimal commas": "Bericht für März\nFLOW;Heat (°C)\n2,5;3\n5,25;4\n".encode("cp1252"),
    "long, in UTF-16": "Tag,Time,Value\nflow,2024-03-13,2\nheat,2024-03-13,3\n".encode("utf-16"),
    "gzipped": gzip.compress(b"flow,heat\n2,3\n"),
    "ambiguous number": b"flow;heat\n1.230;3\n",
    "repeated column": b"flow,flow,heat\n1,2,3\n",
    "extra cell": b"flow,heat\n2,3\n9,5,4\n",
    "empty": b"",
}


@pytest.mark.parametrize("form", POSTED)
def test_the_server_and_predict_agree_on_the_same_bytes(post, folder, tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    Path("request").write_bytes(POSTED[form])
    response = post(data=POSTED[form], headers={"Content-Type": "text/csv"})
    if form in ("ambiguous number", "repeated column", "extra cell", "empty"):
        with pytest.raises(SimshotError) as refusal:
            load(folder).predict(Path("request"))
        assert (response.status_code, response.json()["message"]) == (400, f"Error: {refusal.value}")
    else:
        pd.testing.assert_frame_equal(
            answered(response), load(folder).predict(Path("request")), check_dtype=False
        )


def test_json_keeps_its_quality_columns_and_params(post, folder, first_run):
    expected = load(folder).predict(pd.DataFrame({"flow": [2, None], "heat": [3, 4]}))
    rows = {"flow": [2, 0], "flow Quality": ["Good", "Bad"], "heat": [3, 4]}
    records = pd.DataFrame(rows).to_dict("records")
    for body in ({"inputs": rows}, {"instances": records}, {"dataframe_records": records}):
        result = answered(post(json=body | {"params": {"correct_bias": True}}))
        np.testing.assert_allclose(result[first_run.output], expected[first_run.output])
    assert len(answered(post(json={"inputs": {"flow": 2, "heat": 3}}))) == 1
