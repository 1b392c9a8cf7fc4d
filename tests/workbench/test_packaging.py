"""The package as users install it: built from a copy of the checkout, and run outside it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = {"workbench": "", **{name: f"{name}/" for name in ("analysis", "data", "models", "notebooks", "preprocess")}}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", "raw", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm all"):
        subprocess.run(["git", *command.split()], cwd=copy, check=True)
    return copy


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments, "-q", "--no-deps", "--no-build-isolation"], check=True)


def test_the_wheel_holds_every_source_file_and_no_raw_data(checkout, tmp_path):
    sources = {
        f"surveytopics/{inside}{path.relative_to(checkout / folder).as_posix()}"
        for folder, inside in FOLDERS.items()
        for path in (checkout / folder).rglob("*")
        if path.is_file()
    }
    (checkout / "data/raw").mkdir()
    for name in ("anes.csv", "codes.txt", "loader.py"):
        (checkout / "data/raw" / name).write_text("private")
    pip("wheel", str(checkout), "--wheel-dir", str(tmp_path))
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name for name in names if ".dist-info/" not in name} == sources


def test_an_install_from_git_runs_the_demo_elsewhere(checkout, tmp_path):
    pip("install", f"git+{checkout.as_uri()}", "--target", str(tmp_path / "site"))
    program = "import surveytopics.cli as cli; print(cli.__file__); cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, "-c", program, "demo"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stdout.startswith(str(tmp_path / "site"))
    assert "Synthetic" in done.stdout and (tmp_path / "results/report.html").exists()
