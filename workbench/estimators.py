"""The models that users describe, and then fit to a survey."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import TYPE_CHECKING

from surveytopics.analysis import fitting
from surveytopics.analysis.checks import topic_number as choosing
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.stages import Progress, Stages
from surveytopics.fit import Fit
from surveytopics.plots import TopicChoice
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.survey import Survey

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True)
class MoU(Settings):
    """The survey-weighted mixture of unigrams: each answer has one main topic. `Settings` lists the parameters."""

    def fit(
        self, survey: Survey, seed: int = 0, *, by: str | Sequence[str] = (), progress: Progress | None = None
    ) -> Fit:
        """`by` names the groups that the saved tables and the report show. Any other can be asked for later."""
        stages, names = Stages(progress), [by] if isinstance(by, str) else list(by)
        result = fitting.fit_answers(self, *fitting.prepare(self, survey, stages, names), seed, stages)
        result = replace(result, by=tuple(str(result.respondents.covariate(name).name) for name in names))
        return Fit(**{field.name: getattr(result, field.name) for field in fields(result)})

    def to_pymc(self, survey: Survey, seed: int = 0) -> "pm.Model":
        """The model for this survey, to inspect, extend or sample. Keywords and an automatic J are found first."""
        return fitting.pymc_model(self, survey, seed)

    def choose_topics(
        self, survey: Survey, candidates: Sequence[int] | None = None, *, folds: int = 5, seed: int = 0
    ) -> TopicChoice:
        """The recommended number of topics with its reason, and a table of measures for the candidates."""
        choice = choosing.choose_topics(self, fitting.prepare(self, survey, Stages())[1], candidates, folds, seed)
        choice.table.attrs = {"synthetic": survey.synthetic, "note": choice.reason}
        return TopicChoice(choice.topics, choice.reason, choice.table)


@dataclass(frozen=True)
class HierarchicalMoU(MoU):
    """The mixture of unigrams whose topic shares are a multinomial logit of `fixed` and `random` effects."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.is_hierarchical:
            raise InputError("A hierarchical model needs at least one fixed or random effect.")


@dataclass(frozen=True)
class LDA(MoU):
    """Survey-weighted latent Dirichlet allocation: each answer mixes topics."""

    _: KW_ONLY
    method: str = "lda"
