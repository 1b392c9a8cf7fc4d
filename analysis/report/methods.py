"""A methods paragraph that follows a fit's settings and design, and the works that it cites."""

import re
from importlib.metadata import version

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.finding import concentrations
from surveytopics.analysis.report.content import Content, Row
from surveytopics.analysis.result import Result
from surveytopics.models.mixture.word_model import WordModel
from surveytopics.preprocess.text.encoder import ENGLISH_ENCODER
from surveytopics.preprocess.text.languages import LANGUAGES, stop_words, word_list

_WORKS = {
    "Abril-Pla et al., 2023": "Abril-Pla, O., et al. (2023). PyMC: a modern, and comprehensive probabilistic "
    "programming framework in Python. PeerJ Computer Science, 9, e1516.",
    "Binder, 1983": "Binder, D. A. (1983). On the variances of asymptotically normal estimators from complex surveys. "
    "International Statistical Review, 51(3), 279–292.",
    "Blei et al., 2003": "Blei, D. M., Ng, A. Y., and Jordan, M. I. (2003). Latent Dirichlet allocation. "
    "Journal of Machine Learning Research, 3, 993–1022.",
    "Hoffman and Gelman, 2014": "Hoffman, M. D., and Gelman, A. (2014). The No-U-Turn Sampler: adaptively setting path "
    "lengths in Hamiltonian Monte Carlo. Journal of Machine Learning Research, 15, 1593–1623.",
    "Nigam et al., 2000": "Nigam, K., McCallum, A. K., Thrun, S., and Mitchell, T. (2000). Text classification from "
    "labeled and unlabeled documents using EM. Machine Learning, 39, 103–134.",
    "Pais et al., 2025": "Pais, N. V., Holan, S. H., and Parker, P. A. (2025). Topic modeling for free-response text "
    "data from a complex survey. arXiv:2501.13777.",
    "Rao and Scott, 1984": "Rao, J. N. K., and Scott, A. J. (1984). On chi-squared tests for multiway contingency "
    "tables with cell proportions estimated from survey data. The Annals of Statistics, 12(1), 46–60.",
    "Wilson, 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference. "
    "Journal of the American Statistical Association, 22(158), 209–212.",
}
_REPLICATES = {
    "brr": "balanced repeated replication",
    "fay": "Fay's balanced repeated replication",
    "jk1": "delete-one jackknife",
    "jkn": "stratified jackknife",
    "bootstrap": "bootstrap",
    "sdr": "successive difference replication",
}


def methods(content: Content, groups: list[Row]) -> tuple[str, list[str]]:
    """The paragraph and its references."""
    result, study = content.result, anes_study(content.result)
    sentences = [
        "The data are synthetic." * content.synthetic,
        f"The data are from the {study} (American National Election Studies)." if study else "",
        f"We analysed {len(result.weights):,} open-ended answers with surveytopics {version('surveytopics')}.",
        _cleaning(result),
        _model(result, content.public),
        _weights(result),
        _inference(result),
        _hierarchy(result),
        _estimand(content),
        _intervals(result),
        *_groups(groups),
    ]
    paragraph = " ".join(filter(None, sentences))
    references = [reference for key, reference in _WORKS.items() if key in paragraph]
    if study:
        references.append(
            f"American National Election Studies. {study} [dataset and documentation]. www.electionstudies.org"
        )
    return paragraph, sorted(references)


def anes_study(result: Result) -> str | None:
    """The study's title, if the name of an input file shows it to be ANES's."""
    names = " ".join(result.respondents.about["sources"])
    found = re.search(r"(?i)(?<![a-z])anes(?![a-z])[\W_]*(time\W?series)?[\W_]*(\d{4})?", names)
    return found and " ".join(filter(None, ["ANES", found[2], found[1] and "Time Series", "Study"]))


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _cleaning(result: Result) -> str:
    cleaning = result.corpus.lexicon.cleaning
    removed = {
        "punctuation": True,
        "numbers": cleaning.remove_numbers,
        "stop words": cleaning.stop_words and stop_words(cleaning.language),
        "filler words": cleaning.filler and word_list("filler", cleaning.language),
        "a list of further words": cleaning.extra_stop_words,
        f"words found in fewer than {cleaning.min_answers} answers": cleaning.min_answers > 1,
        f"words found in over {cleaning.max_share:.0%} of the answers": cleaning.max_share < 1,
    }
    steps = {
        "repaired spelling": cleaning.spelling or cleaning.corrections,
        "merged words by their stems": cleaning.families,
        "joined frequent pairs of words": cleaning.phrases,
    }
    left_out = "Blank answers and non-answers" if cleaning.nonanswers else "Blank answers"
    left_out += ", and answers that cleaning left without words," * (result.settings.method == "paper")
    removals, further = (_and([what for what, done in kind.items() if done]) for kind in (removed, steps))
    return (
        f"{left_out} were left out. Cleaning removed {removals} from the {LANGUAGES[cleaning.language].title()} text."
        f"{f' It also {further}.' if further else ''} The vocabulary had {len(result.corpus.vocabulary):,} terms."
    )


def _model(result: Result, public: bool) -> str:
    settings, number = result.settings, len(result.topics.shares) - result.topics.has_other
    topics = f"{number} topic{'s' * (number != 1)}"
    chosen = " The number of topics was chosen from the data." * ("number_of_topics" in result.diagnostics)
    if settings.method == "lda":
        return f"We fitted latent Dirichlet allocation (Blei et al., 2003) with {topics}.{chosen}"
    mixture = f"We fitted a mixture of unigrams (Nigam et al., 2000) with {topics}"
    if settings.method == "paper":
        priors = "concentration {alpha:g} on the shares and {eta:g} on the words".format(**concentrations(settings))
        if settings.is_hierarchical and result.draws is not None:
            priors = f"concentration {concentrations(settings)['eta']:g} on the words"
        published = "in its form for complex surveys (Pais et al., 2025)"
        return f"{mixture}, {published}, with Dirichlet priors of {priors}.{chosen}"
    given = len(settings.codebook.entries) if isinstance(settings.codebook, Codebook) else 0
    source = "were found in the answers" if not given else "came from a codebook"
    source += f" for {given} of the topics, and were found in the answers for the rest" * (0 < given < number)
    text = (
        f'{mixture}, a class "other" and a background distribution of words that all topics share. '
        f"Each topic was anchored by keywords, which {source}.{chosen}"
    )
    if isinstance(result.topics.words, WordModel) and not result.topics.words.background.any():
        text += " That fit was the start for the final one, with no background and with every word open to every topic."
    if settings.encoder:
        # Another encoder's name may be a path on the researcher's machine.
        name = f" ({settings.encoder})" * (settings.encoder == ENGLISH_ENCODER or not public)
        text += f" Vectors from a sentence encoder{name} entered the mixture beside the words."
    return text


def _weights(result: Result) -> str:
    if not np.ptp(result.weights):
        return "All answers had the same weight."
    if result.settings.method == "lda":
        return "Each answer counted in proportion to its survey weight."
    return (
        "Each answer's likelihood was raised to the power of its survey weight, with the weights scaled to sum to the "
        "number of answers (Pais et al., 2025)."
    )


def _inference(result: Result) -> str:
    settings = result.settings
    how = {
        "mode": "The model was fitted at a posterior mode by the EM algorithm",
        "variational": "The model was fitted by collapsed variational EM, which stochastic EM finishes on short texts",
        "gibbs": "The model was fitted by collapsed Gibbs sampling",
        "nuts": "From a mode found by the EM algorithm, the posterior was sampled by the No-U-Turn Sampler (Hoffman "
        f"and Gelman, 2014) on a PyMC model (Abril-Pla et al., 2023), in {settings.sampling.chains} "
        f"chain{'s' * (settings.sampling.chains > 1)} of {settings.sampling.draws:,} draws after "
        f"{settings.sampling.tune:,} of warm-up",
    }
    return f"{how[settings.inference]} (seed {result.seed})."


def _hierarchy(result: Result) -> str:
    if result.regression is None:
        return ""
    coding = result.regression.coding
    effects = {"fixed": [" × ".join(term) for term in coding.terms], "random": list(coding.random)}
    parts = [f"{kind} effects of {_and(names)}" for kind, names in effects.items() if names]
    text = f"The topic shares followed a multinomial logit with {', and '.join(parts)}"
    text += ", fitted with the topics' words held fixed" * (result.draws is None)
    if np.allclose(result.regression.weights, result.weights):
        return f"{text}."
    within = " within each level of the finest random effect" * bool(coding.random)
    return f"{text}. For it the weights were scaled to sum to Kish's effective sample size{within}."


def _estimand(content: Content) -> str:
    result = content.result
    what = "Shares are the mixture's estimated proportions"
    if result.settings.method == "lda":
        what = 'Shares are mean topic proportions within answers, with answers that have no words as "other",'
    elif result.reports_draws:
        what = "Shares are posterior means of the mixture's proportions"
    rate = content.answer_rate + ", weighted" * bool(np.ptp(result.weights))
    return f"{what} among those who answered ({rate}). They refer to {content.population}."


def _intervals(result: Result) -> str:
    conditional = "They are conditional on the chosen topics, and do not reflect the uncertainty of choosing them."
    if result.settings.intervals == "posterior":
        kind = "central intervals of the pseudo-posterior"
        if not result.reports_draws:
            kind = "Wilson intervals (Wilson, 1927) at the pseudo-posterior's approximate variance"
        return f"The 95% intervals are {kind}, and take no account of the sample design. {conditional}"
    design, columns = result.respondents.design, result.respondents.about["columns"]
    if design.replicates is not None:
        kind = _REPLICATES[design.replicates.method]
        variance = f"applying {len(design.replicates.factors)} replicate weights ({kind}) to the linearised estimates"
    else:
        strata, psus = len(design.sampling_fractions), design.psus.max() + 1
        units = f"{psus:,} primary sampling units" if columns["psu"] else "respondents as the sampling units"
        variance = f"Taylor linearisation (Binder, 1983), with {units}" + f" in {strata:,} strata" * (strata > 1)
        variance += " and a finite-population correction" * bool(design.sampling_fractions.any())
    words = (
        "allow for the estimation of" if result.settings.method != "lda" and not result.words_fixed else "hold fixed"
    )
    return (
        f"Standard errors come from {variance}; they {words} the topics' word probabilities. The 95% intervals are "
        f"Wilson intervals (Wilson, 1927) at the effective sample size, with {result.overall.df:,.0f} degrees of "
        f"freedom overall. {conditional}"
    )


def _groups(groups: list[Row]) -> list[str]:
    kinds = {
        "Shares by {} were estimated directly, from each group's own answers.": lambda g: g["estimator"] == "direct",
        "Shares by {} are the model's, averaged over each group's members.": lambda g: g["estimator"] == "model",
        "The intervals by {} come from the model, not from the design.": lambda g: g["interval"] == "model",
        "Direct estimates by {} were compared by second-order Rao–Scott tests (Rao and Scott, 1984), with no "
        "adjustment for multiple comparisons.": lambda g: g["test"],
    }
    named = {sentence: [group["name"] for group in groups if applies(group)] for sentence, applies in kinds.items()}
    return [sentence.format(_and(names)) for sentence, names in named.items() if names]
