"""What `help()` shows of the public API."""

import doctest
import inspect
import re

import numpy as np
import pytest

import surveytopics as st


def public_callables():
    for name in st.__all__:
        yield name, (value := getattr(st, name))
        if name in ("MoU", "Fit", "Codebook"):
            members = inspect.getmembers(value, inspect.isroutine)
            yield from ((f"{name}.{key}", member) for key, member in members if not key.startswith("_"))


@pytest.mark.parametrize(("name", "value"), [pair for pair in public_callables() if pair[0] != "InputError"])
def test_each_has_an_example_and_names_its_parameters(name, value):
    text, parameters = inspect.getdoc(value), inspect.signature(value).parameters
    assert ">>>" in text and "arguments" not in parameters
    if name not in ("Fit", "HierarchicalMoU", "LDA", "Coder"):  # they inherit most of theirs, or are made for you
        assert [each for each in parameters if each != "self" and not re.search(rf"\b{each}\b", text)] == []


@pytest.mark.long
def test_every_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey = st.demo_survey(respondents=600)
    names = {"st": st, "np": np, "survey": survey, "fit": st.MoU(topics=8).fit(survey, seed=1)}
    runner = doctest.DocTestRunner()
    for name, value in public_callables():
        if not name.startswith("Fit.plot_"):  # they repeat their tables' examples
            runner.run(doctest.DocTestParser().get_doctest(inspect.getdoc(value), dict(names), name, None, None))
    assert runner.tries > 30 and not runner.failures
