"""Find topics by each method without MCMC, choosing their number if asked to."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypedDict

import numpy as np
import pandas as pd

from surveytopics.analysis.answers import Answers
from surveytopics.analysis.codebook import UNNAMED, Codebook, Entry
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.topics import Topics, with_other
from surveytopics.models import lda
from surveytopics.models.anchored import anchors
from surveytopics.models.anchored.anchors import Keywords
from surveytopics.models.anchored.em import fit_anchored
from surveytopics.models.anchored.refinement import refine
from surveytopics.models.mixture.word_model import WordModel
from surveytopics.models.semantic import directions as semantic
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

if TYPE_CHECKING:
    from surveytopics.models.mixture.mode_search import Modes

SMALLEST_SHARE = 0.01
FEWEST_ANSWERS = 5
MOST_PAPER_TOPICS = 30


@dataclass(frozen=True, eq=False)
class Found:
    topics: Topics
    diagnostics: dict[str, object] = field(default_factory=dict)
    reason: str = ""  # for the number of topics, if it was chosen
    path: pd.DataFrame | None = None  # what was seen on the way to it
    modes: "Modes | None" = None  # of the paper's model, for its sampler to start from


def find_topics(settings: Settings, answers: Answers, seed: int) -> Found:
    if isinstance(settings.topics, int):
        distinct = np.count_nonzero(np.diff(answers.patterns.counts.indptr))
        if settings.topics > distinct and settings.codebook is None:
            raise InputError(
                f"{settings.topics} topics are more than the {distinct:,} distinct answers that cleaning leaves. "
                "Ask for fewer topics."
            )
        entries = settings.topics * len(answers.weights)
        limits.refuse_beyond(limits.MAX_ANSWER_TOPICS, entries, "answers times topics", "Ask for fewer topics.")
    return {"anchored": _anchored, "paper": _paper, "lda": _lda}[settings.method](settings, answers, seed)


class Concentrations(TypedDict):
    alpha: float
    eta: float


def concentrations(settings: Settings) -> Concentrations:
    return {"alpha": settings.alpha or 1.0, "eta": settings.eta or 1.0}


def _paper(settings: Settings, answers: Answers, seed: int) -> Found:
    from surveytopics.models.mixture.mode_search import search_modes
    from surveytopics.models.nuts.convergence import rival_warning

    priors, automatic = concentrations(settings), settings.topics == "auto"
    most = min(MOST_PAPER_TOPICS, len(answers.patterns.weights))
    searches = []
    for topics in range(1, most + 1) if automatic else [int(settings.topics)]:
        if settings.inference == "nuts":
            advice = "Use fewer topics, drop rare words, or choose the anchored method."
            size = topics * len(answers.corpus.vocabulary)
            limits.refuse_beyond(limits.MAX_SAMPLED_PARAMETERS, size, "word probabilities to sample", advice)
        searches.append(search_modes(answers.patterns, topics, seed=seed, **priors))
        if searches[-1].best.shares.min() < SMALLEST_SHARE:
            break
    smallest = [modes.best.shares.min() for modes in searches]
    modes = searches[-2] if automatic and smallest[-1] < SMALLEST_SHARE else searches[-1]
    topics_found = Topics(WordModel.plain(modes.best.word_probabilities, **priors), modes.best.shares)
    verdict = " ".join(["This is the best mode that EM found; no draws were taken.", *rival_warning(modes.rivals)])
    found = Found(topics_found, {"verdict": verdict, "log_posterior": modes.best.log_posterior}, modes=modes)
    if not automatic:
        return found
    path = pd.DataFrame({"topics": np.arange(len(smallest)) + 1, "smallest_share": smallest})
    reason = (
        f"{len(modes.best.shares)} is the last number of topics at which every topic has at least 1% of the answers."
    )
    return replace(found, reason=reason, path=path)


def _lda(settings: Settings, answers: Answers, seed: int) -> Found:
    from surveytopics.models.lda_gibbs import fit_lda_gibbs
    from surveytopics.models.lda_selection import sweep_topics
    from surveytopics.models.lda_variational import ETA, fit_lda

    counts, weights, eta = answers.corpus.counts, answers.weights, settings.eta or ETA
    topics, reason, path = settings.topics, "", None
    if topics == "auto":
        held_out = answers.folds(5, seed) == 0
        path = sweep_topics(counts, weights, ~held_out, held_out, alpha=settings.alpha, eta=eta, seed=seed)
        topics = path["topics"][path["chosen"]].item()
        reason = f"{topics} is the smallest number of topics within 1% of the lowest held-out perplexity."
        reason += " No more were tried, and more may predict better." * (topics == path["topics"].max().item())
    fit = fit_lda_gibbs if settings.inference == "gibbs" else fit_lda
    words = fit(counts, weights, int(topics), alpha=settings.alpha, eta=eta, seed=seed)
    shares = weights @ with_other(lda.share_scores(words, counts), counts) / weights.sum()
    verdict = f"The fit {'settled' if words.converged else 'had not settled'} after {words.sweeps} sweeps."
    if words.fitted_fraction < 1:
        verdict += f" To save memory the topics were learned from {words.fitted_fraction:.0%} of the distinct answers."
    return Found(Topics(words, shares), {"verdict": verdict, "converged": words.converged}, reason, path)


def _anchored(settings: Settings, answers: Answers, seed: int) -> Found:
    codebook = settings.codebook if isinstance(settings.codebook, Codebook) else None
    lexicon, wanted = answers.corpus.lexicon, None if settings.topics == "auto" else int(settings.topics)
    given = codebook.keywords_in(lexicon) if codebook else Keywords.none(len(lexicon.keys))
    if codebook and wanted is not None and wanted < len(codebook.entries):
        raise InputError(f"The codebook has {len(codebook.entries)} topics, which is more than the {wanted} asked for.")
    if codebook and not given.support.any(axis=0)[answers.patterns.counts.indices].any():
        raise InputError("No answer holds any of the codebook's keywords. Check the codebook and --language.")
    if codebook and codebook.complete and wanted in (None, len(codebook.entries)):
        return _fit_keywords(answers, given, given, codebook, _directions(answers, given, given)[0])

    searched, fixed = anchors.searched_answers(answers.patterns), given.support.any(axis=0)
    keywords, candidates = anchors.find_anchors(searched, lexicon.keys, given, wanted), None
    # A very large survey sheds its small candidates on a sample, since fits with many topics are the slow ones.
    judged = answers if wanted else answers.thinned()
    while True:
        if answers.meaning is None:
            directions, grown = None, anchors.add_related(searched, keywords, fixed)
        else:
            directions, grown = _directions(answers, given, keywords)
        found = _fit_keywords(judged, grown, given, codebook, directions)
        if wanted is not None:
            return found
        candidates = candidates or len(keywords.anchors)
        shares = found.topics.shares[1:]
        large = (shares >= SMALLEST_SHARE) & (
            searched.repeats @ (searched.counts @ grown.support.T > 0) >= FEWEST_ANSWERS
        )
        kept = large | (np.arange(len(shares)) < max(len(given.anchors), not large.any()))
        if kept.all() and judged is answers:
            rule = f"hold at least 1% of the answers and {FEWEST_ANSWERS} people"
            reason = (
                f"Of {candidates} candidate topics, {len(kept)} {rule}{', or come from the codebook' * bool(codebook)}."
            )
            return replace(found, reason=reason)
        judged = answers if kept.all() else judged
        # With embeddings the anchors only start the search, so only their number carries over.
        keywords = keywords.take(kept if answers.meaning is None else np.arange(kept.sum()))


def _directions(answers: Answers, given: Keywords, keywords: Keywords) -> tuple[np.ndarray | None, Keywords]:
    if answers.vectors is None:
        return None, given
    few = anchors.searched_answers(answers.patterns, semantic.SEARCHED_ANSWERS)
    directions = semantic.find_directions(
        answers.vectors[answers.patterns.examples[few.rows]], few, keywords, len(given.anchors)
    )
    many = anchors.searched_answers(answers.patterns)
    return directions, semantic.direction_keywords(
        answers.vectors[answers.patterns.examples[many.rows]], many, directions, given
    )


def _fit_keywords(
    answers: Answers, keywords: Keywords, given: Keywords, codebook: Codebook | None, directions: np.ndarray | None
) -> Found:
    """The fit goes by way of a codebook, so that the one it writes reproduces it."""
    vocabulary = np.array(answers.corpus.vocabulary, dtype=object)
    entries = list(codebook.entries) if codebook else []
    for topic, (anchored, related) in enumerate(zip(keywords.anchors, keywords.related, strict=True)):
        if topic < len(given.anchors):
            added = tuple(vocabulary[related & ~given.related[topic]])
            entries[topic] = replace(entries[topic], related=entries[topic].related + added)
        else:
            entries.append(Entry(f"{UNNAMED}{topic}", tuple(vocabulary[anchored]), tuple(vocabulary[related])))
    complete = Codebook(tuple(entries), complete=True)
    meaning = None if answers.meaning is None or directions is None else replace(answers.meaning, directions=directions)
    offsets = answers.log_offsets(meaning, answers.patterns)
    fit = fit_anchored(answers.patterns, complete.keywords_in(answers.corpus.lexicon), offsets)
    fit = refine(answers.patterns, fit) if offsets is None else fit
    verdict = "EM converged." if fit.converged else "EM stopped before the shares had settled. Try fewer topics."
    return Found(Topics(fit.words, fit.shares, complete, meaning), {"verdict": verdict, "converged": fit.converged})
