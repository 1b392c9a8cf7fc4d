import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as strategy

import surveytopics as st
from surveytopics.analysis.inputs.keywords import absent_keywords, keyword_mentions, protected_in
from surveytopics.preprocess.corpus import build_corpus


def matches(keywords, texts, language="en"):
    """For each text, the keywords that it mentions when each is a topic of its own."""
    codebook = st.Codebook.from_keywords({f"topic {place}": [word] for place, word in enumerate(keywords)})
    mentions = keyword_mentions(codebook, build_corpus(texts, protected_in(codebook, st.Cleaning(language))))
    return {
        text: [word for word, said in zip(keywords, row, strict=True) if said]
        for text, row in zip(texts, mentions, strict=True)
    }


@pytest.mark.parametrize(
    "expected",
    [
        {"potholes": ["pothole"], "flooded": ["flood"], "flooding": ["flood"], "children": ["child"]},
        {"socialism": ["socialism"], "social issues": [], "income": ["income"], "incoming": []},
        {"park": ["parks"], "parking": [], "news": ["news"], "new": []},
        {"banks": ["banks"], "bank": ["banks"], "banking": ["banking"]},
        {"health care": ["health care"], "healthcare": ["healthcare"], "Health-care": ["health care"]},
        {"safe": ["safe"], "not safe": [], "never felt safe": []},
        {"safe": ["safe"], "not safe": ["not safe"], "it isn't very safe": ["not safe"]},
        {"not safe": ["not safe"], "never safe": ["never safe"], "safe": []},
        {"doesn't work": ["does not work"], "doesnt work": ["does not work"], "does work": []},
        {"not a politician": ["not a politician"], "not a typical politician": ["not a politician"], "politician": []},
        {"parking": ["parking"], "no parking": ["no parking"], "not enough parking": ["parking"]},
        {"out of work": ["out of work"], "work": ["work"], "too many": ["too many"], "many": []},
        {"the cost of living crisis now": ["cost of living crisis"], "cost of living": []},
        {"9/11": ["9/11"], "911": ["911"], "route 66": ["route 66"], "route 9": [], "Web 2.0": ["web 2.0"]},
        {"C++": ["c++"], "C#": ["c#"], "$15": ["$15"], "15%": ["15%"], "👍🏽": ["👍"]},
        {"slow IT": ["IT"], "it is slow": [], "problems": ["problem"]},
        {"gun control": ["gun control"], "border control": [], "gun. Control": []},
        {"illegal gun control": ["illegal guns", "gun control"], "gun control": ["gun control"]},
        {"nope": ["none"], "Nothing.": ["none"], "none of the buses": []},
        {"No.": ["no"], "none": ["none"], "no parking": []},
    ],
    ids=lambda expected: next(iter(expected)),
)
@pytest.mark.parametrize("copies", [1, 6])  # six are enough for phrases to be learned
def test_a_keyword_means_what_was_typed(expected, copies):
    keywords = list(dict.fromkeys(word for words in expected.values() for word in words))
    assert matches(keywords, list(expected) * copies) == expected


def test_a_keyword_is_found_within_a_learned_phrase_and_a_segmented_word():
    assert matches(["guns"], ["gun control"] * 6) == {"gun control": ["guns"]}
    assert matches(["home"], ["homeless"] * 9 + ["home less"])["homeless"] == []
    assert matches(["公交", "贵"], ["公交车很挤", "房租太贵了", "不贵"], "zh") == {
        "公交车很挤": ["公交"],
        "房租太贵了": ["贵"],
        "不贵": [],
    }


runs = strategy.lists(strategy.sampled_from(["dog", "bus", "rent", "of", "the", "7"]), min_size=1, max_size=4)


@given(
    strategy.lists(runs.map(" ".join), min_size=1, max_size=4, unique=True),
    strategy.lists(runs, min_size=1, max_size=6),
)
def test_keywords_match_as_a_plain_search_does_unless_a_longer_one_holds_them(keywords, answers):
    for text, found in matches(keywords, [" ".join(words) for words in answers] * 5).items():
        held = [word for word in keywords if f" {word} " in f" {text} "]
        outermost = [word for word in held if not any(f" {word} " in f" {other} " for other in held if other != word)]
        assert set(outermost) <= set(found) <= set(held)


def fitted(answers, keywords=None, **settings):
    survey = st.Survey(pd.DataFrame({"text": [text for text, n in answers.items() for _ in range(n)]}), "text")
    return st.MoU(codebook=keywords and st.Codebook.from_keywords(keywords), embeddings=False, **settings).fit(survey)


def shares(fit):
    return fit.shares().set_index("label")["share"].round(2).loc[lambda share: share > 0].to_dict()


@pytest.mark.parametrize(
    ("answers", "keywords", "expected"),
    [
        ({"safe": 70, "parking": 20, "not safe": 10}, None, {"safe": 0.7, "parking": 0.2, "not safe": 0.1}),
        (
            {"parks": 40, "more parks": 40, "parking": 10, "free parking": 10},
            {"Parks": "parks", "Parking": "parking"},
            {"Parks": 0.8, "Parking": 0.2},
        ),
        ({"IT": 25, "9/11": 25, "👍": 25, "refuse": 25}, None, {"IT": 0.25, "9/11": 0.25, "👍": 0.25, "refuse": 0.25}),
        ({"parking": 30, "none": 25, "no": 20, "nothing": 20, "nope": 5}, None, {"nothing": 0.7, "parking": 0.3}),
        ({"rent<br>": 30, "<div>buses</div>": 30, "NULL": 20, "Not Provided": 20}, None, {"rent": 0.5, "buses": 0.5}),
    ],
)
def test_shares_are_those_of_the_answers(answers, keywords, expected):
    assert shares(fitted(answers, keywords)) == expected


def test_the_language_is_said_and_its_stop_words_make_no_topic():
    themes, frames = (
        ["die Miete", "das Klima", "der Verkehr", "die Rente"],
        ["{}", "Für mich ist es {}", "{} und das ist so"],
    )
    fit = fitted({frame.format(theme): 10 for theme in themes for frame in frames} | {"weiß nicht": 30})
    assert shares(fit) == dict.fromkeys(["miete", "klima", "verkehr", "rente"], 0.25)
    assert "read as German" in " ".join(fit.coding.respondents.source.notes)
    chinese = ["房租太贵了", "房租一直在涨", "希望降低房租", "公交车总是晚点", "夜间公交车太少", "公交车很挤"]
    assert list(shares(fitted(dict.fromkeys(chinese, 30))).values()) == [0.5, 0.5]


def test_a_keyword_that_no_answer_holds_is_named_and_is_no_top_word():
    keywords = {"Roads": "potholes, potholse", "Transit": "bu*", "Guns": "guns, ???"}
    fit = fitted({"potholes": 20, "gun control": 20, "rent": 20}, keywords)
    assert absent_keywords(st.Codebook.from_keywords(keywords), fit.coding.answers.corpus) == ["potholse", "bu*", "???"]
    assert "'potholse', 'bu*', '???'" in " ".join(fit.coding.respondents.source.notes)
    assert set(fit.top_words()["word"]) == {"potholes", "gun control", "rent"}


def test_the_vocabulary_as_keywords_leaves_real_answers_as_they_were_read(real_data):
    texts = pd.read_csv(real_data / "anes2016_candidates.csv", dtype=str, keep_default_na=False)["V161075"]
    first = build_corpus(texts, st.Cleaning())
    again = build_corpus(texts, protected_in(st.Codebook.from_keywords({"all": first.vocabulary}), st.Cleaning()))
    assert again.vocabulary == first.vocabulary and (again.counts != first.counts).nnz == 0
