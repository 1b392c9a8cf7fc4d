"""The manual's examples run as a reader would run them, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from typer.main import get_command

import surveytopics as st
from surveytopics.cli import app, main

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", ROOT / "data/raw/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SOURCES = {".py", ".ipynb", ".yaml", ".html", ".js"}
# A block that follows "`name.csv`:" is a file that the reader saves.
BLOCK = re.compile(r"(?:`([\w-]+\.\w+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# CI itself builds the environment. The tests of the series, the ANES loaders and the review page cover the rest.
RUN_ELSEWHERE = re.compile(
    r"^(make|git|pip|papermill|jupyter) |surveytopics (reproduce|review)|load_anes|benchmarks/", re.MULTILINE
)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        block for block in blocks if block[0] or (block[1] in ("sh", "python") and not RUN_ELSEWHERE.search(block[2]))
    ]


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """Each link within the project, as a path and an anchor."""
    targets = (target.partition("#") for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a page's examples in one folder. Commands run in this process, since their imports take seconds."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("surveytopics.store.results._sketches", lambda *_: {})  # a fit's figures take much of its time

    def run(command):
        if command[0] != "surveytopics":
            return subprocess.run(command).returncode
        monkeypatch.setattr(sys, "argv", command)
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    def follow(page, **names):
        for file, language, code in examples(page):
            if file:
                Path(file).write_text(code, encoding="utf-8")
            elif language == "python":
                exec(compile(code, f"an example in {name(page)}", "exec"), names)
            else:
                for line in code.replace("\\\n", "").splitlines():
                    waits_for_replies = "--llm-batch" in line
                    assert run(shlex.split(line, comments=True)) == (3 if waits_for_replies else 0), (name(page), line)

    return follow


@pytest.mark.long
def test_the_guides_can_be_followed_in_order_from_an_empty_folder(follow):
    listed = [path for path, _ in links(README)]
    in_table = listed[listed.index(ROOT / "docs/guides/install.md", 1) :]
    guides = [path for path in dict.fromkeys(in_table) if path.parent.name == "guides"]
    assert set(guides) == set(ROOT.glob("docs/guides/*.md"))
    for guide in guides:
        follow(guide)


@pytest.mark.long
@pytest.mark.parametrize("page", [page for page in PAGES if page.parent.name != "guides" and examples(page)], ids=name)
def test_the_other_pages_examples_run(page, follow, demo_fit):
    frame = st.synthetic_survey(respondents=1000).frame
    frame = frame.assign(q7=frame["text"], w=frame["weight"], wt=frame["weight"], caseid=frame["id"])
    frame.to_csv("survey.csv", index=False)
    frame.to_csv("main.csv", index=False)
    pyreadstat.write_sav(frame, "survey.sav")
    answers = pd.DataFrame({"V240001": frame["id"], "V242171": frame["text"]})
    answers.to_excel("openends.xlsx", sheet_name="V242171", index=False)
    follow(page, st=st, fit=demo_fit, frame=frame)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        (path, anchor) for path, anchor in links(page) if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert set(ROOT.glob("docs/**/*.md")) - {path for path, _ in links(README)} == set()
    assert set(ROOT.glob("docs/**/*.png")) - {path for page in PAGES for path, _ in links(page)} == set()


def test_the_pages_that_the_source_names_exist():
    folders = "analysis", "benchmarks", "models", "notebooks", "preprocess", "workbench"
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in SOURCES]
    named = {page for file in files for page in re.findall(r"\bdocs/[\w/-]+\.\w+", file.read_text(encoding="utf-8"))}
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_reference_names_every_option_of_fit_and_every_command():
    reference, commands = (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8"), get_command(app).commands
    options = [option for parameter in commands["fit"].params for option in parameter.opts if option.startswith("--")]
    assert [name for name in (*options, *(f"`{command}" for command in commands)) if name not in reference] == []
