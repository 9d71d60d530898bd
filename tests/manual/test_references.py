"""Whatever the manual names exists: each link, model, setting, command, option and Python name."""

import argparse
import dataclasses
import re
import shlex
from functools import reduce

import pytest

import simshot
from simshot.cli import parser
from simshot.config.compose import compose
from simshot.config.models import built_in_candidates
from simshot.config.overrides import GROUPS
from tests.manual.pages import PAGES, code, prose, read
from tests.pipeline.project import REPOSITORY

CODE = [text for page in PAGES for text in code(page)]


def found(pattern, texts=CODE):
    matches = sorted({match for text in texts for match in re.findall(pattern, text)})
    assert matches, pattern
    return matches


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def tabled_candidates():
    table = read("docs/models.md").partition("| Candidate |")[2].partition("\n\n")[0]
    return found(r"`(\w+)`", [line.split("|")[1] for line in table.splitlines()[1:]])


def listed_options():
    """(group, option) from the table of groups, and from each GROUP=OPTION."""
    table = read("docs/settings.md").partition("## Groups")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|(.*)", table, re.MULTILINE)
    listed = {(group, option) for group, options in rows for option in re.findall(r"`(\w+)`", options)}
    typed = found(rf"(?<![\w.])({'|'.join(GROUPS)})=([a-z_0-9]+)(?![\w(])")
    return listed | {*typed}


OPTIONS = listed_options()
MODELS = sorted({option for group, option in OPTIONS if group == "model"} | {*tabled_candidates()})


@pytest.fixture(autouse=True)
def no_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = ((REPOSITORY / page).parent / file).resolve() if file else REPOSITORY / page
        if not target.is_file() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    contents = read("README.md").partition("## Manual")[2]
    assert [page for page in PAGES[1:] if f"({page})" not in contents] == []


@pytest.mark.parametrize("name", MODELS)
def test_every_promised_model_can_be_chosen(name):
    config = compose([f"model={name}"])
    assert name in config.model.contenders or name == "auto"
    assert all("_target_" in config.candidates[each] for each in config.model.contenders)


def test_every_candidate_is_promised():
    assert set(built_in_candidates()) <= set(MODELS)


def test_every_option_of_another_group_has_its_file():
    files = [f"conf/{group}/{option}.yaml" for group, option in OPTIONS if group != "model"]
    readers_own = found(r"# (conf/\S+)", map(read, PAGES))
    assert [file for file in files if not ((REPOSITORY / file).exists() or file in readers_own)] == []


def test_every_dotted_key_is_a_setting():
    settings = compose().model_dump()
    every = built_in_candidates()
    settings["candidates"] = compose([f"model.contenders=[{','.join(every)}]"]).candidates
    open_ended = ("simulator.", "query.builtin.", "process.variables.", "candidates.NAME")
    members = {*dir(simshot.Predictor), *(field.name for field in dataclasses.fields(simshot.Predictor))}

    def exists(key):
        section, name, *_ = parts = key.split(".")
        if key.startswith(open_ended) or (section == "model" and name in members):
            return True
        if section == "candidates" and parts[-1] == "auto":
            parts.pop()
        try:
            reduce(lambda tree, part: tree[part], parts, settings)
        except KeyError:
            return False
        return True

    keys = found(rf"(?<![\w./])((?:{'|'.join(settings)})(?:\.\w+)+)")
    other_things = re.compile(r"\.(json|yaml|py|STUDY)$|^support\.extension")  # files, a tag, a module
    assert [key for key in keys if not (other_things.search(key) or exists(key))] == []


def test_every_command_and_option_exists():
    lines = [text for text in CODE if re.match(r"simshot \w+ \S", text) and "…" not in text]
    assert len(lines) > 20
    (commands,) = (each for each in parser()._actions if isinstance(each, argparse._SubParsersAction))
    assert set(found(r"^simshot ([a-z]+)")) <= set(commands.choices)
    for line in lines:
        _, command, *words = shlex.split(line)
        options = commands.choices[command]._option_string_actions
        assert [word for word in words if word.startswith("-") and word not in options] == [], line


def test_every_python_name_is_public():
    names = found(r"(?<![\w./])simshot\.(?!json|simulators)(\w+)", map(read, PAGES))
    assert set(names) <= set(simshot.__all__)
