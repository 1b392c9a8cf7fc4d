import gc
import os
import shutil
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import settings

import surveytopics as st
from surveytopics.analysis.figures.painter import painting_here

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_finish():
    """Every library is loaded by now, and each garbage collection would walk through all their objects."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def _vectors_kept_apart(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SURVEYTOPICS_VECTORS", str(tmp_path_factory.mktemp("vectors")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _figures_drawn_here():
    """A second process would import matplotlib for every command. Commands in processes of their own still use it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("surveytopics.commands.running.painter_aside", lambda: nullcontext(painting_here))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real surveys, which are never part of the project."""
    folder = os.environ.get("SURVEYTOPICS_TEST_DATA")
    if not folder:
        pytest.skip("SURVEYTOPICS_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def run_r():
    """Runs a program that uses R's survey package, in a folder."""

    def run(program, folder):
        (folder / "program.R").write_text(f"suppressMessages(library(survey))\n{program}")
        subprocess.run(["Rscript", "program.R"], cwd=folder, check=True)

    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(survey)"], capture_output=True).returncode
    ):
        pytest.skip("R's survey package is not installed")
    return run


@pytest.fixture(scope="session")
def demo():
    return st.demo_survey()


@pytest.fixture(scope="session")
def demo_fit(demo):
    return st.MoU(8, embeddings=False).fit(demo, seed=1, by="party")


@pytest.fixture(scope="session")
def demo_hierarchy(demo):
    return st.HierarchicalMoU(8, fixed=["gender", "age_group", "race"], random="state", embeddings=False).fit(
        demo, seed=1
    )
