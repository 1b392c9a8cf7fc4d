"""The survey and the models that a set of parameters describes."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from surveytopics.analysis.coders import method_named
from surveytopics.analysis.estimation.covariates import split_terms
from surveytopics.analysis.language_model.options import LanguageModel
from surveytopics.api.models import MoU
from surveytopics.configuration import (
    PAPER_OPTIONS,
    cleaning_from,
    embeddings_from,
    given,
    language_model_from,
    model_from,
    sampling_from,
)
from surveytopics.demo import demo_survey
from surveytopics.models.priors import Priors
from surveytopics.models.vocabulary import MOST_WORDS
from surveytopics.preprocess.anes import AnesSurvey, load_anes
from surveytopics.preprocess.files.columns import matching_columns
from surveytopics.preprocess.survey import Survey, read_survey
from surveytopics.series import published
from surveytopics.series.parameters import READING, Parameters

_QUICK = {"chains": 2, "draws": 50, "tune": 50}
# The paper's figures by groups, and the words by which their columns are known.
_GROUP_FIGURES = {4: ("age",), 5: ("gender", "sex"), 6: ("race", "ethnicity")}


class Study:
    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self.quick: bool = parameters.get("quick", False)
        self.seed: int = parameters.get("seed", 0)
        dataset = parameters.get("dataset", "demo")
        self.year = None if dataset == "demo" else int(dataset.removeprefix("anes"))
        # The paper's values belong to its own question.
        self.published = None if "question" in parameters else published.BY_YEAR.get(self.year or 0)

    @cached_property
    def anes(self) -> AnesSurvey | None:
        """The item as it was typed, which is what the paper uses."""
        return self._load_anes(raw=True) if self.year else None

    @cached_property
    def survey(self) -> Survey:
        if "file" in self.parameters:
            return read_survey(self.parameters["file"], **given(self.parameters, *READING, "question"))
        return self.anes.survey if self.anes else demo_survey()

    @cached_property
    def completed_survey(self) -> Survey:
        """In ANES, those who named only one problem have it as their answer. Other surveys are as they are."""
        return self._load_anes(raw=False).survey if self.year else self.survey

    @cached_property
    def fixed(self) -> list[str]:
        usual = self._present("gender", "sex")[:1] + self._present("race", "ethnicity")[:1] + self._present("age_group")
        return self.parameters.get("fixed", usual)

    @cached_property
    def random(self) -> list[str]:
        return self.parameters.get("random", self._present("state"))

    @cached_property
    def by(self) -> list[str]:
        return self.parameters.get("by", self._present("party", "age_group"))

    @cached_property
    def columns(self) -> list[str]:
        """Every covariate that the parameters name. Asking for them refuses any that the survey lacks."""
        terms = split_terms(self.fixed, self.survey.column_names)
        named = [*self.by, *self.random, *(name for term in terms for name in term)]
        named += [name for group in given(self.parameters, "first_group", "second_group").values() for name in group]
        return list(dict.fromkeys(str(self.survey.covariate(name).name) for name in named))

    @property
    def two_groups(self) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """Those of the parameters, or else as much of the paper's two groups as the model and the survey have."""
        if "first_group" in self.parameters:
            return self.parameters["first_group"], self.parameters["second_group"]
        first, second = published.GROUPS_2016 if self.year == 2016 else published.GROUPS_2020
        known = [
            name
            for name in first
            if matching_columns([*self.fixed, *self.random], name)
            and {first[name], second[name]} <= set(self.survey.covariate(name))
        ]
        return ({name: first[name] for name in known}, {name: second[name] for name in known}) if known else None

    @property
    def paper(self) -> dict[str, Any]:
        """The settings of the paper's model, with its own cleaning and intervals, for `MoU(topics, **paper)`."""
        settings = {"method": "paper", "intervals": "posterior", "cleaning": cleaning_from(self._options, "paper")}
        priors = {"alpha": Priors.alpha, "eta": Priors.eta, "max_words": MOST_WORDS}
        priors |= given(self._options, *PAPER_OPTIONS)
        return settings | priors | {"sampling": sampling_from(self._options)}

    @property
    def paper_for_any_topics(self) -> dict[str, Any]:
        """For other numbers of topics than `topics`, where the smallest alpha stands for a list of them."""
        alpha = self.paper["alpha"]
        return self.paper | {"alpha": min(alpha) if isinstance(alpha, list) else alpha}

    @property
    def paper_in_brief(self) -> dict[str, Any]:
        """Those settings, as a notebook shows them."""
        sampling = self.paper["sampling"]
        draws = "500 a chain, from as many iterations as the checks need" if sampling.draws is None else sampling.draws
        lengths = {"chains": sampling.chains, "tune": sampling.tune, "draws": draws, "restrict": sampling.restrict}
        return given(self.paper, "method", *PAPER_OPTIONS, "intervals") | lengths | {"seed": self.seed}

    def group_figures(self, columns: Sequence[str]) -> dict[int, tuple[str, str | None]]:
        """For each of the paper's Figures 4 to 6, its subject, and which of these columns gives it."""
        figures: dict[int, tuple[str, str | None]] = {}
        for number, words in _GROUP_FIGURES.items():
            free = [column for column in columns if column not in dict(figures.values()).values()]
            figures[number] = words[0], next(iter(_named_by(free, words)), None)
        return figures

    def why_no(self, effect: str, kind: str) -> str:
        """Why the model has no `effect` of this `kind`, "fixed" or "random", and what would give it one."""
        words = next((words for words in _GROUP_FIGURES.values() if effect in words), ())
        present = matching_columns(self.survey.column_names, effect) or _named_by(self.survey.column_names, words)
        if not present and words:
            return (
                f"No column has the word {' or '.join(words)} in its name. Any other column in `fixed` gets the same "
                "figure, without the paper's number."
            )
        if not present:
            return f"The survey has no column called {effect}. If it has another name, add that to `{kind}`."
        if self.survey.covariate(present[0]).nunique() < 2:
            return f"The column {present[0]} has one value, so there are no groups to compare."
        return f"The column {present[0]} is not among the model's {kind} effects. Add it to the parameter `{kind}`."

    @property
    def anchored(self) -> dict[str, Any]:
        """The settings of the model with keywords, for `MoU(topics, **anchored)`."""
        settings = {
            "cleaning": cleaning_from(self._options, "anchored"),
            "embeddings": embeddings_from(self._options) or False,
        }
        return settings | given(self._options, "codebook")

    @property
    def own_model(self) -> MoU:
        """What `surveytopics fit` makes of the same options, less those that are only for the paper's notebooks."""
        method = method_named(self.parameters.get("method", MoU.method).lower())
        unused = {*PAPER_OPTIONS, "fixed", "random"}.difference(method.takes, method.options)
        return model_from({name: value for name, value in self._options.items() if name not in unused})

    @property
    def language_model(self) -> LanguageModel | None:
        return language_model_from(self.parameters)

    @property
    def _options(self) -> Parameters:
        return (_QUICK if self.quick else {}) | self.parameters

    def _present(self, *names: str) -> list[str]:
        found = [name for name in names if matching_columns(self.survey.column_names, name)]
        return [name for name in found if self.survey.covariate(name).nunique() > 1]

    def _load_anes(self, *, raw: bool) -> AnesSurvey:
        assert self.year is not None
        named = [*self.parameters.get("by", ()), *self.parameters.get("fixed", ()), *self.parameters.get("random", ())]
        variables = [name for name in dict.fromkeys(named) if name[:1] in "Vv" and name[1:7].isdecimal()]
        return load_anes(
            self.year, self.parameters["data"], raw=raw, keep=variables, **given(self.parameters, "question")
        )


def _named_by(columns: Iterable[str], words: Sequence[str]) -> list[str]:
    return [column for column in columns if set(words) & set(re.split(r"[\W_]", str(column).lower()))]
