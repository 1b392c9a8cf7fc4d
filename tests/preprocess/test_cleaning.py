import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as strategy

from surveytopics.preprocess.corpus import OOV, build_corpus, read_corpus
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.languages import LANGUAGES


def words(texts, **settings):
    corpus = build_corpus(texts, Cleaning(**settings))
    vocabulary = np.array(corpus.vocabulary, dtype=object)
    return [list(vocabulary[terms]) for terms in np.split(corpus.terms, corpus.starts[1:-1])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The cafÃ© is closed", ["café", "closed"]),
        ("noise [REDACTED NAME] at night[CHAR(10)]", ["noise", "night"]),
        ("parking (AE) buses//anything else//no", ["parking", "buses"]),
        ("parking  nothing else", ["parking"]),
        ("nothing", ["nothing"]),
        ("24 hours, $300!", ["hours"]),
        ("I think the problem is the mayor's dog", ["mayor", "dog"]),
        ("the U.S. working together", ["us", "working", "together"]),
    ],
)
def test_marks_numbers_and_filler_go(text, expected):
    assert words([text]) == [expected]


@pytest.mark.parametrize(
    ("step", "text", "kept"),
    [
        ("repair_accents", "cafÃ©", "cafã"),
        ("remove_marks", "noise [REDACTED]", "redacted"),
        ("remove_numbers", "route 66", "66"),
        ("nonanswers", "no idea", "idea"),
        ("stop_words", "the noise", "the"),
        ("filler", "noise problem", "problem"),
    ],
)
def test_each_step_can_be_switched_off(step, text, kept):
    assert kept not in words([text])[0]
    assert kept in words([text], **{step: False})[0]


def test_blanks_and_nonanswers_keep_their_rows():
    texts = [
        "",
        " \u00a0",
        None,
        "Don't know.",
        "SK",
        "-9",
        "-8. Don't know",
        "?",
        "dk//dk",
        "None",
        "refuse",
        "911",
        "dk, noise",
    ]
    corpus = build_corpus(texts, Cleaning())
    assert list(corpus.status) == ["blank"] * 3 + ["nonanswer"] * 6 + ["coded"] * 4
    assert corpus.counts.shape[0] == len(texts) and corpus.counts[:9].nnz == 0
    assert build_corpus(["Ask my wife!"], Cleaning(extra_nonanswers=["ask my wife"])).status[0] == "nonanswer"


def test_families_are_shown_as_their_commonest_word():
    texts = ["libraries", "libraries", "library", "buses", "bus", "bus"]
    assert words(texts) == [["libraries"]] * 3 + [["bus"]] * 3
    assert words(texts, families=False) == [[text] for text in texts]


def test_frequent_phrases_become_terms_but_never_span_punctuation():
    found = words(["rights of way"] * 6 + ["rights. Way"], filler=False)
    assert found[0] == ["rights of way"] and len(found[-1]) == 2
    assert words(["playground"] * 2 + ["play ground"])[-1] == ["playground"]
    assert words(["dog park", "dog", "park"], extra_phrases=["dog park"])[0] == ["dog park"]


def test_spelling_follows_the_corpus_and_leaves_coinages_alone():
    lures = ["data", "anti", "blk", "mega", "magna", "obama care", "medicare", "traffic", "broadband"] * 20
    coinages = ["daca", "antifa", "blm", "maga", "obamacare"]
    corrections = build_corpus(
        [*lures, *coinages, "trafic", "braodband", "neighbourhod"], Cleaning()
    ).lexicon.corrections
    assert corrections == {"trafic": "traffic", "braodband": "broadband"}


def test_a_word_that_many_people_typed_is_no_slip():
    assert build_corpus(["zorbalak"] * 200 + ["zorbalik"] * 20, Cleaning()).lexicon.corrections == {}


def test_a_users_corrections_overrule_the_automatic_ones():
    texts = ["traffic"] * 5 + ["trafic", "wifi"]
    assert words(texts, corrections={"trafic": "trafic", "wifi": "wireless internet"})[-2:] == [
        ["trafic"],
        ["wireless", "internet"],
    ]
    assert words(texts, keep_words=["trafic"])[-2] == ["trafic"]


def test_pruning_by_document_frequency():
    texts = ["park noise", "park noise", "park litter", "park"]
    assert words(texts, min_answers=2, max_share=0.9) == [["noise"], ["noise"], [], []]
    assert words(texts, min_answers=2, oov=True)[2] == ["park", OOV]


def test_the_papers_preset_keeps_word_forms_and_filler():
    assert set(build_corpus(["I think parks", "the park"], Cleaning.paper()).vocabulary) == {"think", "parks", "park"}


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_has_stop_words_and_stems(language):
    assert len(build_corpus(["xylophone"], Cleaning(language=language)).vocabulary) == 1


def test_other_languages():
    assert words(["Häuser und das Haus", "weiß nicht"], language="German") == [["haus", "haus"], []]
    with pytest.raises(InputError, match="not supported"):
        Cleaning(language="xx")


pieces = strategy.sampled_from(
    ["dog", "dogs", "park", "traffic", "trafic", "the", "dk", ".", "é", "", "12", "\x00", "'"]
)
corpora = strategy.lists(
    strategy.lists(pieces, max_size=5).map(" ".join) | strategy.text(max_size=12), min_size=1, max_size=30
)


@given(corpora, strategy.randoms())
def test_an_answer_is_read_alike_in_any_order_and_again_later(texts, random):
    corpus, order = build_corpus(texts, Cleaning()), random.sample(range(len(texts)), len(texts))
    shuffled = build_corpus([texts[row] for row in order], Cleaning())
    assert shuffled.vocabulary == corpus.vocabulary and list(shuffled.status) == list(corpus.status[order])
    np.testing.assert_array_equal(shuffled.counts.toarray(), corpus.counts.toarray()[order])
    np.testing.assert_array_equal(read_corpus(texts[:1], corpus.lexicon).counts.toarray(), corpus.counts.toarray()[:1])
