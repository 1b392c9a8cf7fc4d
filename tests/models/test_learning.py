"""The learner on invented answers, against refits, scikit-learn and brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge

from surveytopics.models.learning import decisions
from surveytopics.models.learning.choice import Candidates, sample_by_size
from surveytopics.models.learning.features import NO_QUESTION, Encoded, FeatureSpace
from surveytopics.models.learning.learner import learn
from surveytopics.models.learning.ridge import INTERCEPT, NOISE, Ridge, kernel
from surveytopics.models.learning.start import Guess
from surveytopics.preprocess.text.ngrams import words_and_ngrams

THEMES = {
    "transport": ["transport", "buses", "trains", "traffic", "commute"],
    "housing": ["housing", "rent", "landlords", "mortgage", "flats"],
    "health": ["health", "doctors", "clinic", "nurses", "dentist"],
}
FILLER = ["awful", "poor", "costly", "slow", "worse", "local", "our", "these", "bad", "more"]


def invented(size=300, dimensions=8, seed=0):
    """Features, the frame's start and the true codes. A clause's vector is its theme's plus noise."""
    rng = np.random.default_rng(seed)
    centres, answers = rng.normal(size=(3, dimensions)), {}
    while len(answers) < size:
        themes = rng.choice(3, rng.integers(1, 3), replace=False)
        clauses = [f"{' '.join(rng.choice(FILLER, 2))} {rng.choice(list(THEMES.values())[t])}" for t in themes]
        answers[", ".join(clauses)] = (clauses, themes)
    counts = np.array([len(clauses) for clauses, _ in answers.values()])
    themes = np.concatenate([themes for _, themes in answers.values()])
    clause_vectors = (centres[themes] + rng.normal(size=(len(themes), dimensions))).astype(np.float32)
    encoded = Encoded(
        list(answers),
        [c for own, _ in answers.values() for c in own],
        counts,
        clause_vectors,
        np.full(size, NO_QUESTION),
    )
    space = FeatureSpace.of(encoded)
    features = space.features(encoded)
    start = Guess.of(space.likeness([[name] for name in THEMES], centres.astype(np.float32)), features)
    return features, start, np.array([np.isin(range(3), themes) for _, themes in answers.values()], float)


def dense(points):
    return np.hstack(
        [points.vectors, (points.words @ points.spelling)[:, np.unique(points.spelling.indices)].toarray()]
    )


def f1(given, truth):
    return 2 * (given * truth).sum() / (given.sum() + truth.sum())


def test_words_are_split_in_any_script_and_share_their_ngrams():
    words, ngrams = words_and_ngrams(["Buses, buses!", "BUS", "", "房价太高 😀😀", "?"])
    assert words.sum(axis=1).tolist() == [1, 1, 0, 2, 0]
    shared = (words @ ngrams @ (words @ ngrams).T).toarray()
    assert shared[0, 1] == len([" b", "bu", "us", "s ", " bu", "bus", " bus"]) and shared[0, 3] == 0


def test_scores_match_scikit_learn():
    features, _, codes = invented(60)
    coded, points = features.take(np.arange(40)), dense(features.answers)
    weights = Ridge.of(coded, np.ones((40, 3), bool)).solve(codes[:40])
    gram = points @ points[:40].T + INTERCEPT
    expected = KernelRidge(alpha=NOISE, kernel="precomputed").fit(gram[:40], codes[:40]).predict(gram)
    assert np.allclose(kernel(features.answers, coded.answers) @ weights, expected, atol=1e-4)
    linear = features.answers.apply(coded.answers.combined(weights)) + INTERCEPT * weights.sum(axis=0)
    assert np.allclose(linear, expected, atol=1e-4)


def test_leaving_an_answer_out_matches_a_refit_without_it():
    features, _, codes = invented(25)
    known = np.ones(codes.shape, bool)
    known[:10, 2] = False
    ridge = Ridge.of(features, known)
    weights = ridge.solve(codes)
    own, own_in_clauses = ridge.own_effects(weights)
    owner = features.by_clause(np.arange(25))
    for answer in (0, 12, 24):
        without = known.copy()
        without[answer] = False
        change = weights - Ridge.of(features, without).solve(codes)
        assert np.allclose(own[answer], kernel(features.answers, features.answers)[answer] @ change, atol=1e-4)
        by_clause = kernel(features.clauses, features.answers)[owner == answer] @ change
        assert np.allclose(own_in_clauses[owner == answer], by_clause, atol=1e-4)


@pytest.mark.parametrize("dimensions", [0, 8])
def test_teaching_improves_on_the_frame(dimensions):
    features, start, codes = invented(dimensions=dimensions)
    learners = [learn(features, start, np.arange(size), codes[:size])[0] for size in (0, 80)]
    before, after = (f1(decisions.mentions(learner.probabilities(features))[80:], codes[80:]) for learner in learners)
    assert after > 0.95 and after > before


def test_held_out_probabilities_know_nothing_of_the_answers_own_codes():
    features, start, _ = invented()
    noise = (np.random.default_rng(1).random((300, 3)) < 0.3).astype(float)
    learner, held_out = learn(features, start, np.arange(300), noise)
    assert np.corrcoef(learner.probabilities(features)[:, 1:].ravel(), noise.ravel())[0, 1] > 0.9
    assert abs(np.corrcoef(held_out[:, 1:].ravel(), noise.ravel())[0, 1]) < 0.1


def test_an_identical_answer_follows_the_person_and_stays_in_when_its_twin_is_left_out():
    features, start, codes = invented()
    odd = 1 - codes[[0]]
    rows = np.r_[0, np.arange(50)]
    once, _ = learn(features, start, rows[1:], np.vstack([odd, codes[1:50]]))
    _, held_out = learn(features, start, rows, np.vstack([odd, odd, codes[1:50]]))
    assert (decisions.mentions(once.probabilities(features))[0] == odd).all()
    assert np.allclose(held_out[0], once.probabilities(features)[0], atol=1e-5)


def test_a_code_learns_nothing_from_answers_coded_before_it_existed():
    features, start, codes = invented()
    given = codes[:200].copy()
    given[:170, 2] = np.nan
    found = decisions.mentions(learn(features, start, np.arange(200), given)[0].probabilities(features))
    assert f1(found[:170, 2], codes[:170, 2]) > 0.85


def test_the_order_of_the_coded_answers_does_not_matter():
    features, start, codes = invented(80)
    rows = np.random.default_rng(0).permutation(50)
    (one, held_one), (two, held_two) = (learn(features, start, order, codes[order]) for order in (np.arange(50), rows))
    assert np.array_equal(one.probabilities(features), two.probabilities(features))
    assert np.array_equal(held_one[rows], held_two)


def test_tilts_bring_counts_nearer_to_their_expectation():
    chances = np.random.default_rng(0).dirichlet([0.3, 1.5, 0.7], 4000).astype(np.float32)
    tilts = decisions.balancing_tilts(chances, np.ones(4000), taught=1000)
    plain, balanced = (decisions.mentions(p).sum(axis=0) for p in (chances, decisions.tilted(chances, tilts)))
    assert np.abs(balanced - chances.sum(axis=0)[1:]).sum() < 0.7 * np.abs(plain - chances.sum(axis=0)[1:]).sum()


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), coded=st.integers(0, 5))
def test_the_choice_is_that_of_a_plain_greedy_search(seed, coded):
    points = invented(40, seed=seed)[0].answers
    unit = dense(points) / np.linalg.norm(dense(points), axis=1, keepdims=True)
    cosines, uncertainty = np.maximum(unit @ unit.T, 0), np.random.default_rng(seed).random(40)
    chosen = list(range(coded))
    for _ in range(6):
        worth = [-1 if i in chosen else uncertainty @ cosines[:, [*chosen, i]].max(axis=1) for i in range(40)]
        chosen.append(int(np.argmax(worth)))
    found = Candidates.of(points).choose(6, uncertainty, points.take(np.arange(coded)), np.arange(40) >= coded)
    assert found.tolist() == chosen[coded:]


def test_a_sample_of_answers_stands_for_all_respondents():
    rng = np.random.default_rng(0)
    respondents = np.r_[5000, np.ones(20_000)]
    chosen, sizes = sample_by_size(rng.integers(0, 2**64, 20_001, np.uint64), respondents, 2000)
    assert len(chosen) == 2000 and chosen[0] == 0 and sizes.sum() == pytest.approx(25_000, rel=0.05)


def test_answers_that_were_only_given_one_code_do_not_spread_it():
    features, start, truth = invented()
    pointed = np.flatnonzero(truth[:, 0])[:60]
    codes, rest = np.tile([1, np.nan, np.nan], (60, 1)), truth[:, 0] == 0
    alone, weighed = (
        decisions.mentions(learn(features, start, pointed, codes, ballast=ballast)[0].probabilities(features))[:, 0]
        for ballast in (None, np.arange(len(truth)))
    )
    assert weighed[pointed].all() and weighed[rest].mean() < alone[rest].mean() / 2
