import subprocess
import sys
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as strategy

from surveytopics.preprocess.corpus import OOV, build_corpus, read_corpus
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.contacts import without_contacts
from surveytopics.preprocess.text.languages import LANGUAGES, is_word
from surveytopics.preprocess.text.tokens import as_arrow


def words(texts, language="en", **settings):
    corpus = build_corpus(texts, Cleaning(language, **settings))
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
        ("[DETAIL REDACTED] noise [word unreadable]", ["noise"]),
        ('<div class="a">fix <b>pot</b>holes</div><br/>&nbsp;', ["fix", "potholes"]),
        ("rent <500 and wages >900", ["rent", "wages"]),
        ("noise, mail j.o_ann@mail.example.org", ["noise", "mail"]),
        ("noise https://example.org/page?id=x www.example.de example.com", ["noise"]),
        ("IT", ["IT"]),
        ("slow IT, fix it", ["slow", "IT", "fix"]),
        ("PLEASE FIX IT", ["fix"]),
        ("9/11 on 12/03/2020", ["9/11"]),
        ("👍🏽👍 ❤️", ["👍", "👍", "❤"]),
        ("shop at example.com", ["shop"]),
        ("voter ID", ["voter", "id"]),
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
        ("negation", "not safe", "safe"),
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
    assert words(["street food market"] * 5)[0] == ["street food market"]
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
    texts = ["I think parks", "the park", "not safe"] * 6
    assert set(build_corpus(texts, Cleaning.paper()).vocabulary) == {"think", "parks", "park", "safe"}


# A stop word, two forms of one word, and a way of not answering.
SPECIMENS = {
    "ar": ("هذا", "كتاب", "الكتاب", "لا أعرف"),
    "da": ("og", "bus", "busser", "Ved ikke"),
    "de": ("und", "Miete", "Mieten", "Weiß nicht"),
    "en": ("and", "child", "children", "Don't know"),
    "es": ("los", "precio", "precios", "No sé"),
    "fi": ("ja", "sota", "sodat", "En tiedä"),
    "fr": ("les", "loyer", "loyers", "Je ne sais pas"),
    "hu": ("és", "busz", "buszok", "Nem tudom"),
    "it": ("gli", "prezzo", "prezzi", "Non so"),
    "ja": ("そして", "遅れる", "遅れた", "わかりません"),
    "nb": ("og", "buss", "busser", "Vet ikke"),
    "nl": ("het", "prijs", "prijzen", "Weet niet"),
    "pl": ("oraz", "czynsz", "czynsze", "Nie wiem"),
    "pt": ("os", "escola", "escolas", "Não sei"),
    "ro": ("pentru", "drum", "drumuri", "Nu știu"),
    "ru": ("это", "цена", "цены", "Не знаю"),
    "sv": ("och", "hyra", "hyror", "Vet inte"),
    "tr": ("ve", "İşsizlik", "işsizliği", "Bilmiyorum"),
    "zh": ("但是", "房租", "房租了", "不知道"),
}


@pytest.mark.long
@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_has_stop_words_families_and_nonanswers(language):
    corpus = build_corpus(SPECIMENS[language], Cleaning(language))
    assert corpus.counts.toarray().tolist() == [[0], [1], [1], [0]]
    assert list(corpus.status) == ["coded", "coded", "coded", "nonanswer"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("en", ["parking", "IT", "rent", "wifi"]),
        ("en", ["prednisone", "metformin", "atorvastatin"]),
        ("en", ["Nike", "Adidas", "Lidl", "Aldi"]),
        ("en", ["👍", "9/11", "w12", ""]),
        ("en", ["the rent is too high"] * 8 + ["el alquiler es muy caro", "no hay trabajo"]),
        ("en", ["".join(parts) for parts in permutations(["zo", "ra", "vi", "ku", "mu", "dza"], 3)]),
        ("de", ["Miete", "Rente", "Klima", "Verkehr"]),
        ("de", ["die Miete ist zu hoch", "zu wenig Busse"] + ["-7 Refused"] * 50),
        ("es", ["derechos", "empleo"]),
        ("fr", ["le chômage", "la pollution", "les transports"]),
        ("nb", ["husleien er for høy", "bussen kommer for sent"]),
        ("pl", ["czynsz jest za wysoki", "korki"]),
        ("tr", ["kiralar çok yüksek", "işsizlik"]),
        ("ru", ["цены", "дороги"]),
        ("zh", ["房租太贵了", "公交车很挤"]),
        ("ja", ["家賃が高い", "バスが遅い"]),
    ],
)
def test_the_language_is_found_from_the_answers(language, texts):
    for rows in (texts, texts[::-1], texts * 40):
        lexicon = build_corpus(rows, Cleaning(families=False, spelling=False)).lexicon
        assert lexicon.cleaning.language == language and lexicon.language_detected
    assert not build_corpus(texts, Cleaning("en")).lexicon.language_detected


@pytest.mark.parametrize(
    "texts",
    [
        ["집값이 너무 비싸요"],
        ["nájem je příliš vysoký", "autobusy jezdí pozdě"],
        ["maji safi hakuna", "barabara ni mbaya"],
    ],
)
def test_a_language_that_cannot_be_handled_is_refused(texts):
    with pytest.raises(InputError, match="not supported"):
        build_corpus(texts, Cleaning())


def test_phrases_are_found_without_scikit_learn_and_leave_a_users_nltk_whole():
    program = """
import sys
from surveytopics.preprocess.corpus import Cleaning, build_corpus
print(*build_corpus(["climate change"] * 5, Cleaning()).vocabulary, "sklearn" in sys.modules)
import nltk
print(round(nltk.BigramAssocMeasures.fisher(2, (2, 2), 4), 3))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "climate change False\n1.0\n", done.stderr


def test_spacy_is_imported_without_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    program = (
        "from surveytopics.preprocess.text.languages import stop_words; stop_words('en'); print('read'); import torch"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("read\n", "torch was imported\n")


@pytest.mark.parametrize(
    "text",
    [
        "ann.o'lee+x@mail.example.co.uk",
        "ann (at) example.org",
        "ann at example dot com",
        "ann @ example.org",
        "bit.ly/ann",
        "+44 20 7946 0000",
        "(555) 010-0199 ext. 12",
        "HTTP://example.org/ann",
    ],
)
def test_contact_details_are_removed_whole(text):
    assert without_contacts(as_arrow([f"ask {text} today"]))[0].as_py().split() == ["ask", "…", "today"]


def test_placeholders_are_not_answers():
    texts = ["Not Provided", "NULL", "#N/A", "Nothing to say", "-7 Refused", "99. Don't know", "xxxx", "<p>n/a</p>"]
    assert set(build_corpus(texts, Cleaning("en")).status) == {"nonanswer"}
    assert set(build_corpus(["refuse", "-5 degrees", "99 buses", "none"], Cleaning("en")).status) == {"coded"}
    assert words(["skip"], keep_words="skip") == [["skip"]]


def test_the_ways_of_saying_nothing_are_one_answer():
    replies = ["None.", "nope", "No", "none at the moment", "Not really", "no problems"]
    assert words([*replies, "No, the rent", "none of the buses"]) == [["nothing"]] * 6 + [["rent"], ["buses"]]
    assert words(["Yes", "no", "No, the rent", "nothing"]) == [["yes"], ["no"], ["no", "rent"], ["nothing"]]
    assert set(build_corpus(replies, Cleaning("en", extra_nonanswers="none")).status) == {"nonanswer"}


def test_a_stop_word_can_be_a_phrase():
    texts = ["rent in Lake Town by e-mail", "lake town, lake town", "the lake", "mail"]
    assert words(texts, extra_stop_words=["Lake Town", "e-mail"]) == [["rent"], [], ["lake"], ["mail"]]


@pytest.mark.parametrize(
    ("language", "plain", "denied"),
    [
        (
            "en",
            ["safe", "not only safe", "no, safe"],
            ["not safe", "isn't very safe", "I dont feel safe", "no longer safe", "never safe"],
        ),
        ("en", ["parking", "no parking", "not enough parking"], ["not the parking"]),
        ("en", ["a career politician"], ["not a career politician", "he is not really a career politician"]),
        ("de", ["sicher"], ["nicht sicher", "nicht sehr sicher"]),
        ("fr", ["propre"], ["ce n'est pas propre"]),
        ("tr", ["güvenli"], ["güvenli değil"]),
        ("ja", ["安全です"], ["安全ではない", "安全ではありません"]),
        ("zh", ["很安全"], ["不安全"]),
    ],
)
def test_a_negated_term_is_a_term_of_its_own(language, plain, denied):
    counts = build_corpus(plain + denied, Cleaning(language)).counts.toarray()
    assert counts.shape[1] == 2 and (counts.sum(axis=1) == 1).all()
    assert [row == counts[0].tolist() for row in counts.tolist()] == [True] * len(plain) + [False] * len(denied)


def test_spelling_leaves_real_words_alone_and_never_moves_to_a_misspelling():
    common = ["prednisone", "exports", "living", "intelligent", "beleive", "atorvastatin"] * 20
    rare = ["prednisolone", "esports", "lieing", "untelligent", "beleeive", "atorvastatinum"]
    assert build_corpus(common + rare, Cleaning("en")).lexicon.corrections == {"untelligent": "intelligent"}
    assert build_corpus(["derechos"] * 20 + ["desechos", "derehcos"], Cleaning("es")).lexicon.corrections == {
        "derehcos": "derechos"
    }


def test_real_answers_keep_their_negation_and_are_repaired_only_to_words(real_data):
    frame = pd.read_csv(real_data / "anes2016_candidates.csv", dtype=str, keep_default_na=False)
    for column in ("V161069", "V161072", "V161078", "V161075"):
        corpus = build_corpus(frame[column], Cleaning())
        targets = set(corpus.lexicon.corrections.values())
        assert {word for word in targets if not is_word(word, "en")} <= {"obamacare", "benghazi", "hillary"}
    uses = dict(zip(corpus.vocabulary, corpus.counts.sum(axis=0), strict=True))
    assert uses["not a career politician"] >= 50 and uses.get("career politician", 0) <= 5


def test_other_languages():
    assert words(["Häuser und das Haus", "weiß nicht"], language="German") == [["haus", "haus"], []]
    with pytest.raises(InputError, match="not supported"):
        Cleaning(language="xx")


pieces = strategy.sampled_from(
    ["not", "a", "no", "dog", "dogs", "park", "traffic", "trafic", "the", "dk", ".", "é", "", "12", "\x00", "'"]
)
corpora = strategy.lists(
    strategy.lists(pieces, max_size=5).map(" ".join) | strategy.text(max_size=12), min_size=1, max_size=30
)


@given(corpora, strategy.randoms())
def test_an_answer_is_read_alike_in_any_order_and_again_later(texts, random):
    corpus, order = build_corpus(texts, Cleaning("en")), random.sample(range(len(texts)), len(texts))
    shuffled = build_corpus([texts[row] for row in order], Cleaning("en"))
    assert shuffled.vocabulary == corpus.vocabulary and list(shuffled.status) == list(corpus.status[order])
    np.testing.assert_array_equal(shuffled.counts.toarray(), corpus.counts.toarray()[order])
    np.testing.assert_array_equal(read_corpus(texts[:1], corpus.lexicon).counts.toarray(), corpus.counts.toarray()[:1])


def test_too_many_distinct_words_are_refused_before_spelling_is_repaired(monkeypatch):
    monkeypatch.setattr("surveytopics.preprocess.limits.MAX_VOCABULARY", 2)
    texts = ["rent crime", "rent noise"]
    assert build_corpus(texts, Cleaning(language="en", min_answers=2)).vocabulary == ["rent"]
    monkeypatch.delattr("surveytopics.preprocess.corpus.propose_corrections")
    with pytest.raises(InputError, match="3 distinct words"):
        build_corpus(texts, Cleaning(language="en"))


def test_a_survey_tools_placeholders_are_no_answers():
    texts = ["Respondent gave no answer", "Prefers not to say", "[No answer provided]", "Did not respond"]
    corpus = build_corpus([*texts, "the council did not respond"], Cleaning("en"))
    assert corpus.status.tolist() == ["nonanswer"] * 4 + ["coded"]
