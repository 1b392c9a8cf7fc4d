"""What users assume without reading any manual, held against every coder on generated, synthetic surveys.

A new coder needs one line in `CODERS`. A law that is known to be broken is a strict expected failure.
"""

import html
import inspect
import json
import re
import shutil
import socket
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as some
from matplotlib.text import Text

import surveytopics as st
from surveytopics.analysis.coders import CODERS as KNOWN_CODERS
from surveytopics.analysis.inputs.clause_vectors import PinnedEncoder
from surveytopics.commands.running import _summarise
from surveytopics.preprocess.text import encoder
from surveytopics.review.guards import HOST, Keys
from surveytopics.review.server import application
from surveytopics.review.session import Review
from surveytopics.store import results

SUBJECTS = {
    "roads": ["roads", "potholes in the roads", "bumpy roads", "the roads need repairs", "roads have potholes"],
    "crime": ["crime", "violent crime", "crime is rising", "crime at night", "too much violent crime"],
    "schools": ["schools", "crowded schools", "schools need teachers", "better schools", "teachers leave schools"],
    "housing": ["housing", "affordable housing", "housing costs", "housing is expensive", "housing for families"],
}
VAGUE = ["it is a disgrace", "same as last winter", "ask my neighbour"]  # only the person knows what these mean
FIGURES = ["share", "se", "lower", "upper"]


@dataclass(frozen=True, eq=False)
class ByName(st.Coder):
    """A coder of one's own."""

    name = "by name"

    @classmethod
    def fit(cls, settings, answers, seed):
        return cls(st.Codebook.from_keywords({subject: [] for subject in SUBJECTS}))

    def score(self, answers):
        named = np.column_stack([answers.texts.str.contains(subject) for subject in SUBJECTS])
        return st.Scores(np.column_stack([np.full(len(named), 0.1), named]), mentions=named)

    def describe(self, writing):
        return "Answers were coded by the subjects that they name."


def searching(**model):
    return lambda survey, rows: st.MoU(language="en", **model).fit(survey, by="group")


def taught(survey, rows):
    sheet = answers_of(rows).query("truth != ''").sort_values(["id", "question"])[:60]
    sheet = sheet[["id", "question"] if survey.questions is not None or len(survey.texts) > 1 else ["id"]].assign(
        code=sheet["truth"]
    )
    frame = st.Codebook.from_keywords({subject: subject for subject in SUBJECTS}, complete=True)
    return st.MoU(codebook=frame, language="en").fit(survey, by="group", coded=sheet)


def counting(survey, rows):
    return st.MoU(language="en").fit(survey, by="group", codes="tool")


def asking(survey, rows):
    """Through batch files, which a stand-in answers by the subjects that the texts name."""
    model = st.MoU(codebook=st.Codebook.from_keywords({subject: subject for subject in SUBJECTS}), language="en")
    with TemporaryDirectory() as folder:
        llm, lines = st.LanguageModel("stand-in", batch=folder), []
        with pytest.raises(st.AwaitingReplies):
            model.fit(survey, llm=llm)
        for request in map(json.loads, Path(folder, "requests-1.jsonl").read_text().splitlines()):
            answers = [
                {"id": int(id), "codes": [number for number, subject in enumerate(SUBJECTS, 1) if subject in text]}
                for id, text in re.findall(r"(?m)^(\d+) (.*)", request["body"]["messages"][1]["content"])
            ]
            body = {"choices": [{"message": {"content": json.dumps({"answers": answers})}}]}
            lines.append(json.dumps({"custom_id": request["custom_id"], "response": {"body": body}}))
        Path(folder, "replies-1.jsonl").write_text("\n".join(lines))
        return model.fit(survey, by="group", llm=llm)


@dataclass(frozen=True)
class Coder:
    fit: Callable  # of a Survey and its rows
    coded_by: str = "machine"
    layouts: tuple[str, ...] = ("one", "columns", "long")
    editable: bool = False  # on the review page


CODERS = {
    "themes": Coder(searching(embeddings=True), editable=True),
    "anchored": Coder(searching(embeddings=False), editable=True),
    "taught": Coder(taught, editable=True),
    "paper": Coder(searching(topics=len(SUBJECTS), method="paper", inference="mode")),
    "lda": Coder(searching(topics=len(SUBJECTS), method="lda")),
    "elsewhere": Coder(counting, coded_by="elsewhere", layouts=("one", "long")),
    "own": Coder(searching(method=ByName.name)),
    "model": Coder(asking, coded_by="language model stand-in", editable=True),
}


@dataclass(frozen=True)
class Case:
    coder: str
    layout: str = "one"  # question, or two "columns", or a "long" file
    checked: bool = False

    def __str__(self):
        return f"{self.coder}-{self.layout}" + "-checked" * self.checked


UNCHECKED = [Case(name, layout) for name, coder in CODERS.items() for layout in coder.layouts]
CHECKED = [replace(case, checked=True) for case in UNCHECKED]
# For the slower tests each coder comes once, and the layouts and the check take turns.
IN_TURN = [
    Case(name, coder.layouts[(turn + 1) % len(coder.layouts)], checked=turn % 2 == 0)
    for turn, (name, coder) in enumerate(CODERS.items())
]
EVERY_FIT = CHECKED + [replace(case, checked=False) for case in IN_TURN]
EDITABLE = [Case(name) for name, coder in CODERS.items() if coder.editable]
ON_THE_PAGE = [replace(case, checked=turn % 2 == 0) for turn, case in enumerate(EDITABLE)]


def over(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


@cache
def rows_of(case, people=180):
    """Each coder and layout has a survey of its own. `truth` has a person's codes, and `tool` another program's."""
    rng = np.random.default_rng(crc32(f"{case.coder} {case.layout}".encode()))
    rows = pd.DataFrame({"id": [f"r{number:03}" for number in range(people)], "psu": np.arange(people) % 30})
    rows["group"] = rng.choice(np.array(["north", "south", "west", None]), people, p=[0.4, 0.3, 0.2, 0.1])
    rows["weight"] = rng.lognormal(0, 0.5, people)

    def question(silent):
        chances = {group: rng.dirichlet([5] * len(SUBJECTS)) for group in rows["group"].fillna("").unique()}
        answers = []
        for group, luck in zip(rows["group"].fillna(""), rng.random(people), strict=True):
            subjects = rng.choice(list(SUBJECTS), 1 + (luck > 0.8), replace=False, p=chances[group])
            text, codes = ", and ".join(rng.choice(SUBJECTS[subject]) for subject in subjects), "|".join(subjects)
            vague = rng.choice(VAGUE), codes, "other"
            answers.append(("", "", "") if luck < silent else vague if luck < silent + 0.08 else (text, codes, codes))
        return pd.DataFrame(answers, columns=["text", "truth", "tool"])

    first, second = rows.join(question(0.05)), question(0.3)
    if case.layout == "long":
        return pd.concat([first.assign(item="now"), rows.join(second).assign(item="later")], ignore_index=True)
    return first.join(second.add_suffix("2")) if case.layout == "columns" else first


def survey_of(rows):
    text, item = [name for name in ("text", "text2") if name in rows], "item" if "item" in rows else None
    return st.Survey(rows, text, "id", weight="weight", psu="psu", question_column=item, synthetic=True)


def answers_of(rows):
    """A row for each answer."""
    answers = rows.assign(question=rows.get("item", "text"))
    if "text2" in rows:
        answers = pd.concat([answers, rows.assign(question="text2", text=rows["text2"], truth=rows["truth2"])])
    return answers[["id", "question", "text", "truth"]]


def with_persons_check(fit, rows):
    """To the person, each subject is the code that most of its answers have."""
    answers = answers_of(rows)
    labelled = fit.coded_mentions().merge(answers)
    label_of = {subject: labelled[labelled["truth"] == subject]["label"].mode()[0] for subject in SUBJECTS}
    sheet = fit.check_sample(100)
    truths = sheet.merge(answers)["truth"].str.split("|")
    return fit.with_check(sheet.assign(code=["|".join(sorted({label_of[s] for s in each})) for each in truths]))


def fit_rows(case, rows):
    fit = CODERS[case.coder].fit(survey_of(rows), rows)
    return with_persons_check(fit, rows) if case.checked else fit


@cache
def fitted(case):
    if case.checked:
        return with_persons_check(fitted(replace(case, checked=False)), rows_of(case))
    return fit_rows(case, rows_of(case))


def groupings(case):
    return ["group"] if case.layout == "one" else ["group", "question"]


def assert_same_numbers(first, second, by="group"):
    for of, groups in product(("main", "mentions"), (None, by)):
        np.testing.assert_allclose(*(fit.shares(groups, of=of)[FIGURES] for fit in (first, second)), atol=1e-6)


class Page:
    """The requests that the review page makes."""

    def __init__(self, review):
        self.review, keys = review, Keys()
        headers = {"Authorization": f"Bearer {keys.token}"}
        self.client = TestClient(application(review, keys, 8000), f"http://{HOST}:8000", headers=headers)

    def ask(self, path, **body):
        return self.client.post(f"/api/{path}", json={"basis": self.review.basis, **body}).raise_for_status().json()

    @property
    def state(self):
        with self.review.up_to_date():
            pass
        return self.client.get("/api/state").raise_for_status().json()

    @property
    def fit(self):
        with self.review.up_to_date():
            return st.Fit(self.review.view.result)

    @property
    def holders(self):
        """Who has each code, by its id, and each net, by its label."""
        frame, codes = self.fit.codebook, self.fit.codes(nets=True).iloc[:, 1:].fillna(0).astype(bool)
        return codes.set_axis([*(entry.id for entry in frame.entries), *frame.nets], axis=1)

    def id_of(self, subject):
        return next(code["id"] for code in self.state["codes"] if subject in code["label"])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return cache(lambda case: fitted(case).save(tmp_path_factory.mktemp("laws") / "results", report=False))


@pytest.fixture
def page(case, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(results, "_sketches", lambda *_: {})
    monkeypatch.setattr(results, "write_report", lambda *_, **__: None)
    with closing(Review(shutil.copytree(saved(case), tmp_path / "results"))) as review:
        yield Page(review)


@pytest.fixture
def sockets(monkeypatch):
    """Every attempt to open a socket or to look a name up. None succeeds."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("There is no network.")

    encoder.load_encoder(encoder.default_encoder("en"))  # so that it is at hand
    monkeypatch.setattr(socket.socket, "__init__", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    return attempts


# Law 1. A label is true: no group of people who plainly gave one name, number or side is counted under another.

ASIDES = "we moved here in the spring and it is something that my neighbours talk about whenever we meet " * 9
# For each kind: every name, number or side as a pattern that finds it in a label, and what its people wrote.
PLAIN_ANSWERS = {
    "subjects": SUBJECTS,
    "names": {
        "trump": ["Donald Trump", "Trump", "Donald Trump"],
        "biden": ["Joe Biden", "Joe Biden"],
        "obama": ["Barack Obama"],
        "clinton": ["Hillary Clinton"],
    },
    "misspelt brands": {
        "coca|coke": ["Coca Cola", "coke", "coka cola", "cocacola"],
        "peps": ["Pepsi", "pepsi", "pepsy"],
        "bull": ["Red Bull"],
        "sprite": ["Sprite"],
    },
    "doubled letters": {
        "mar+iot": ["Marriott", "Marriott", "Mariot", "marriot rewards member"],
        "hilton": ["Hilton"],
        "ibis": ["Ibis"],
    },
    "numbers": {"18|eighteen": ["18", "18", "eighteen"], "21|twenty": ["21", "21"], "16|sixteen": ["16"]},
    "stop words in lists": {
        "vodafone": ["Vodafone", "Vodafone, Three"],
        r"\bee\b": ["EE", "EE, Three"],
        "three": ["Three", "Vodafone, Three", "EE, Three"],
    },
    "negations": {
        r"(?<!not )\bhelpful": ["helpful staff", "helpful staff", "very helpful staff"],
        "not helpful|unhelpful": ["staff were not helpful"],
        "parking": ["parking", "parking"],
        "food": ["good food", "good food"],
    },
    "opposites": {
        "cut|lower|reduce": ["cut taxes", "lower taxes", "reduce taxes"],
        "raise": ["raise taxes"],
        "good": ["good value", "good value"],
        "poor": ["poor value"],
        "parking": ["parking"],
    },
    "two languages": {
        "crim": ["crime", "too much crime", "crime and violence", "el crimen"],
        "job|empleo": ["jobs", "lack of jobs", "no jobs here", "no hay empleo"],
        "hous|vivienda": ["housing costs", "affordable housing", "cost of housing", "el costo de la vivienda"],
    },
    "long answers": {
        subject: [*texts[:3], ASIDES.replace(" and", "") + texts[1]] for subject, texts in SUBJECTS.items()
    },
}
# Words alone cannot know that "coke" is "Coca Cola", or "18" "eighteen". They must still count nobody under another.
NEED_MEANING = ("misspelt brands", "doubled letters", "numbers", "two languages")


def plain_survey(sides):
    rng = np.random.default_rng(0)
    texts = [text for texts in sides.values() for text in texts for _ in range(rng.integers(12, 20))]
    return st.Survey(pd.DataFrame({"text": rng.permutation(texts)}), "text", synthetic=True)


def assert_labels_are_true(fit, sides, whole=True):
    """A label that names one side holds its people and no others. One that names several, or none, takes no side."""
    texts, codes, judged = fit.coding.respondents.main_text.to_numpy(), fit.codes().fillna(0), 0
    for label in fit.codebook.labels:
        if len(named := [side for side in sides if re.search(side, label, re.IGNORECASE)]) == 1:
            held, own = set(texts[codes[label] == 1]), set(sides[named[0]])
            assert held == own if whole else held <= own, label
            judged += 1
    assert judged, "No label names anything."


# The labels of the paper's model and of LDA are only their topics' commonest words, so they claim nothing.
@pytest.mark.parametrize("kind", PLAIN_ANSWERS)
@pytest.mark.parametrize("coder", ["themes", "anchored"])
def test_a_found_label_is_true(coder, kind):
    fit = st.MoU(embeddings=coder == "themes").fit(plain_survey(PLAIN_ANSWERS[kind]))
    assert_labels_are_true(fit, PLAIN_ANSWERS[kind], whole=coder == "themes" or kind not in NEED_MEANING)


@pytest.mark.parametrize("kind", ["names", "numbers", "negations", "opposites"])
def test_a_taught_label_is_true(kind):
    sides = PLAIN_ANSWERS[kind]
    survey, named = plain_survey(sides), {f"side {number}": texts for number, texts in enumerate(sides.values())}
    label_of = {text: label for label, texts in named.items() for text in texts}
    sheet = pd.DataFrame({"id": survey.ids, "code": survey.texts["text"].map(label_of).to_numpy()})
    assert_labels_are_true(st.MoU(language="en").fit(survey, coded=sheet[: len(sheet) // 2]), named)


def test_names_stay_apart_beside_a_question_that_asks_for_opinions():
    rng = np.random.default_rng(0)
    opinions = [text for texts in SUBJECTS.values() for text in texts]
    brands = ["Premier Inn", "Holiday Inn", "Hilton", "Ibis", "ibis budget"]
    rows = pd.DataFrame({"why": [", ".join(rng.choice(opinions, 3)) for _ in range(200)]})
    rows["which"] = rng.choice(brands, 200, p=[0.4, 0.2, 0.2, 0.15, 0.05])
    codes = st.MoU(language="en").fit(st.Survey(rows, ["why", "which"], synthetic=True)).codes(nets=True)
    assert not codes.filter(regex="Net.*inn").columns.size
    for brand in ("premier inn", "holiday inn", "hilton", "ibis"):
        assert codes[brand].eq(rows["which"].str.contains(brand, case=False)).all()


def test_a_described_side_is_true_or_is_reported_with_its_opposite(tmp_path):
    sides = {
        "For": ["the bypass is a good idea", "I support the new bypass", "build the bypass"],
        "Against": ["the bypass is a bad idea", "I oppose the new bypass", "do not build the bypass"],
        "Crime": SUBJECTS["crime"],
    }
    frame = "label,description\nFor,supports building the bypass\nAgainst,opposes building the bypass\nCrime,crime\n"
    (tmp_path / "frame.csv").write_text(frame)
    survey = plain_survey(sides)
    shares = st.MoU(codebook=tmp_path / "frame.csv").fit(survey).mentions().dropna(subset="share")
    for label, share in zip(shares["label"], shares["share"], strict=True):
        texts = [text for side in sides if side in label for text in sides[side]]
        assert share == pytest.approx(survey.texts["text"].isin(texts).mean()), label


# Law 2. Only meaning changes numbers: renaming a found or a made code, reordering rows and publishing change none.


@over(IN_TURN)
@settings(max_examples=3)
@given(topic=some.integers(1, len(SUBJECTS)), label=some.sampled_from(["potholes and crime", "7", "=Zoë, “or not”"]))
def test_renaming_a_topic_changes_no_number(case, topic, label):
    renamed = fitted(case).rename({topic: label})
    assert renamed.codebook.labels[topic - 1] == label
    assert_same_numbers(renamed, fitted(case))


@over([Case("themes", checked=True), Case("anchored")])
def test_renaming_a_found_code_on_the_page_changes_no_number(case, page):
    page.ask("frame/reword", id=page.id_of("roads"), wording={"label": "violent teachers"})
    assert_same_numbers(page.fit, fitted(case))


@over(ON_THE_PAGE)
def test_publishing_changes_no_number(case, page):
    page.ask("frame/reword", id=page.id_of("roads"), wording={"label": "violent teachers"})
    shown = page.fit
    page.ask("publish")
    published = st.load(page.review.folder)
    assert "violent teachers" in published.codebook.labels
    assert_same_numbers(published, shown)


@over(EDITABLE)
def test_renaming_a_made_code_changes_no_number(case, page):
    page.ask("frame/add", wording={"label": "street surfaces", "keywords": "potholes"})
    before = page.fit
    page.ask("frame/reword", id=page.id_of("street surfaces"), wording={"label": "a disgrace last winter"})
    assert_same_numbers(page.fit, before)


@over(IN_TURN)
def test_reordering_rows_changes_no_number(case):
    shuffled = fit_rows(case, rows_of(case).sample(frac=1, random_state=0))
    for of, by in product(("main", "mentions"), (None, *groupings(case))):
        keys = ["label", *(["level"] if by else [])]
        tables = (fit.shares(by, of=of).astype(dict.fromkeys(keys, str)) for fit in (shuffled, fitted(case)))
        pd.testing.assert_frame_equal(*(table.set_index(keys)[FIGURES].sort_index() for table in tables), atol=1e-6)


# Law 3. Edits conserve answers. A merge is the union, a split divides, and neither changes another net unasked.


@over(UNCHECKED)
@settings(max_examples=4)
@given(topics=some.sets(some.integers(1, len(SUBJECTS)), min_size=2))
def test_a_sum_of_mentions_is_the_union(case, topics):
    fit = fitted(case)
    codes = fit.codes()[[fit.codebook.labels[topic - 1] for topic in topics]].dropna()
    union = np.average(codes.any(axis=1), weights=rows_of(case)["weight"][codes.index])
    assert fit.shares(of="mentions", sums={"any": list(topics)})["share"].item() == pytest.approx(union)


@over(EDITABLE)
def test_a_merge_is_the_union_and_leaves_the_other_codes(case, page):
    before, parts = page.holders, [page.id_of("roads"), page.id_of("crime")]
    others = [page.id_of("schools"), page.id_of("housing")]
    page.ask("frame/merge", ids=parts, name="streets")
    assert page.holders[page.id_of("streets")].equals(before[parts].any(axis=1))
    assert page.holders[others].equals(before[others])


@over(EDITABLE)
def test_a_merge_brings_no_answer_into_a_net_unasked(case, page):
    page.ask("frame/group", ids=[page.id_of("roads"), page.id_of("housing")], name="built")
    before = page.holders["built"]
    page.ask("frame/merge", ids=[page.id_of("roads"), page.id_of("crime")], name="streets")
    assert not (page.holders.get("built", False) & ~before).any()


@over(EDITABLE)
def test_a_split_divides_the_codes_own_answers(case, page):
    page.ask("frame/group", ids=[page.id_of("crime"), page.id_of("housing")], name="living")
    before, whole = page.holders, page.id_of("roads")
    parts = [{"label": "holes", "keywords": "potholes"}, {"label": "needs", "keywords": "need, repairs"}]
    page.ask("frame/split", id=whole, parts=parts)
    after, kept = page.holders, before.columns.drop(whole)
    assert after[after.columns.difference(kept)].any(axis=1).equals(before[whole])
    assert after[kept].equals(before[kept])


# Law 4. Nothing is hidden: keywords, descriptions and taught answers can be seen and edited, and a preview is stored.


@over(IN_TURN)
def test_the_codebooks_file_holds_the_whole_frame(case, tmp_path):
    fitted(case).codebook.save(tmp_path / "codebook.csv")
    assert st.Codebook.read(tmp_path / "codebook.csv").entries == fitted(case).codebook.entries


@over(EDITABLE)
def test_keywords_descriptions_and_taught_answers_can_be_seen_and_edited(case, page):
    roads, crime = page.id_of("roads"), page.id_of("crime")
    page.ask("frame/reword", id=roads, wording={"keywords": "roads, tarmac", "description": "Their state"})
    shown = {code["id"]: (code["keywords"], code["description"]) for code in page.state["codes"]}
    assert shown[roads] == (["roads", "tarmac"], "Their state")
    assert shown == {entry.id: (list(entry.keywords), entry.description) for entry in page.fit.codebook.entries}
    row = page.ask("search", query="disgrace")["rows"][0]
    for code, other in ((roads, crime), (crime, roads)):
        page.ask("code", row=row, codes=[code])
        assert page.holders[code][row] and not page.holders[other][row]
        assert row in page.ask("search", code=code, coder="person")["rows"]


@over(EDITABLE)
def test_a_new_code_has_no_keyword_that_its_author_did_not_see(case, page):
    page.ask("frame/add", wording={"label": "crowded schools"}, rows=page.ask("search", query="crowded")["rows"])
    assert list(page.fit.codebook.entries[-1].keywords) == page.state["codes"][-1]["keywords"]


@over(EDITABLE)
def test_a_new_code_holds_what_its_preview_showed(case, page):
    page.ask("frame/add", wording={"label": "crowded schools"}, rows=page.ask("search", query="crowded")["rows"])
    assert page.holders[page.id_of("crowded")].tolist() == rows_of(case)["text"].str.contains("crowded").tolist()


# Law 5. Tables agree.


@over(EVERY_FIT)
@settings(max_examples=3)
@given(topics=some.sets(some.integers(1, len(SUBJECTS)), min_size=2), data=some.data())
def test_a_net_lies_between_its_largest_code_and_the_sum_of_its_codes(case, topics, data):
    by = data.draw(some.sampled_from([*groupings(case), None]))
    codes = fitted(case).mentions(by).query("topic in @topics")
    parts = codes["share"].to_numpy().reshape(-1, len(topics))
    net = fitted(case).shares(by, of="mentions", sums={"net": list(topics)})["share"]
    assert net.between(parts.max(axis=1) - 1e-9, parts.sum(axis=1) + 1e-9).all()


@over(EVERY_FIT)
def test_a_share_of_everyone_lies_between_those_of_its_groups(case):
    for base in ("answered", "all"):
        fit = fitted(case).with_base(base)
        for by in ["group", *(["question"] if case.layout == "long" else [])]:
            groups, everyone = fit.mentions(by).groupby("topic")["share"], fit.mentions().set_index("topic")["share"]
            assert (groups.size() == (4 if by == "group" else 2)).all()  # the unknown group too
            assert everyone.between(groups.min() - 1e-9, groups.max() + 1e-9).all()


def text_of(report):
    page = re.sub(r"<(script|style|svg)\b.*?</\1>", "", report.read_text(encoding="utf-8"), flags=re.DOTALL)
    return html.unescape(re.sub(r"<[^>]+>", " ", re.sub(r"\s+", " ", page).replace("</tr>", "\n")))


@over(IN_TURN[::3])
def test_the_terminal_the_files_the_report_and_the_figure_give_one_number(case, saved, tmp_path, capsys):
    fit = fitted(case)
    table, folder = fit.shares(of=fit.coding.headline), saved(case)
    for file, own in (("topics.csv", fit.shares()), ("mentions.csv", fit.mentions())):
        np.testing.assert_allclose(pd.read_csv(folder / file)[FIGURES], own[FIGURES], atol=1e-6)
    _summarise(fit, folder)
    terminal, report = capsys.readouterr().out, text_of(fit.report(tmp_path / "report.html"))
    for label, share in zip(table["label"], table["share"], strict=True):
        row = rf"{re.escape(label[:12])}[^%\n]*\s{share:.1%}"
        assert re.search(row, terminal) and re.search(row, report), label
    figure = fit.plot_shares(of=fit.coding.headline)
    np.testing.assert_allclose(figure.table[FIGURES], table[FIGURES])
    assert table.attrs["note"].split(". ")[-1] in " ".join(" ".join(t.get_text().split()) for t in figure.findobj(Text))


@over(ON_THE_PAGE)
def test_the_page_gives_the_numbers_of_the_tables(case, page):
    shown, table = page.state["tables"], fitted(case).mentions()
    rows = pd.DataFrame([*shown["shares"]["codes"].values(), *shown["shares"]["nets"].values()])
    np.testing.assert_allclose(rows[["share", "lower", "upper"]], table[["share", "lower", "upper"]])
    assert rows["coded_by"].tolist() == table["coded_by"].tolist() and shown["note"] == table.attrs["note"]


# Law 6. Every number says who coded it.

SAYS = {
    "language model stand-in": "Coded by the language model stand-in",
    "machine": "Machine-coded",
    "elsewhere": "Coded elsewhere",
    "corrected": "Corrected by a person's codes",
}
NORTH, SOUTH = {"group": "north"}, {"group": "south"}
ESTIMATES = {
    "shares": lambda fit: fit.shares("group", of="mentions"),
    "mentions": lambda fit: fit.mentions(),
    "group_shares": lambda fit: fit.group_shares(NORTH, of="mentions"),
    "compare": lambda fit: fit.compare(NORTH, SOUTH, of="mentions"),
    "pairwise": lambda fit: fit.pairwise("group", of="mentions"),
    "test": lambda fit: fit.test("group", of="mentions"),
    "regress": lambda fit: fit.regress(1, "group"),
}


@over([replace(case, checked=True) for case in IN_TURN])
def test_every_estimate_says_who_coded_it(case):
    coded_by = CODERS[case.coder].coded_by
    for name, make in ESTIMATES.items():
        plain, checked = make(fitted(replace(case, checked=False))), make(fitted(case))
        assert set(plain["coded_by"]) == {coded_by} and SAYS[coded_by] in plain.attrs["note"], name
        assert set(checked["coded_by"]) == {"corrected"} and SAYS["corrected"] in checked.attrs["note"], name
        assert not checked.select_dtypes(float).equals(plain.select_dtypes(float)), name


@over([case for case in CHECKED if case.layout == "one"])
def test_shares_that_a_check_moves_say_so(case):
    """A person who gives several codes names no main topic, so the check cannot correct those shares."""
    plain, checked = fitted(replace(case, checked=False)).shares(), fitted(case).shares()
    assert "corrected" not in set(checked["coded_by"])
    assert (checked.attrs["note"] == plain.attrs["note"]) == np.allclose(checked["share"], plain["share"])


# Law 7. Stored results stand alone: every table and figure opens with no encoder, model or network.

# These fit or code again, or need a second survey or sheet.
NO_STORED_TABLES = {"predict", "taught", "teaching_sample", "stability", "match_refit", "compare_waves", "validate"}
ARGUMENTS = {"by": "group", "group": NORTH, "first": NORTH, "second": SOUTH, "topic": 1, "on": "group", "width": 0.2}


def everything_shown(fit, figures):
    """Each table or figure, also any that is added later, or else why this kind of fit has none."""
    for name, method in inspect.getmembers(st.Fit, inspect.isfunction):
        signature = inspect.signature(method)
        needed = [key for key, each in list(signature.parameters.items())[1:] if each.default is each.empty]
        is_wanted = name.startswith("plot_") if figures else signature.return_annotation is pd.DataFrame
        if is_wanted and name.removeprefix("plot_") not in NO_STORED_TABLES and set(needed) <= set(ARGUMENTS):
            try:
                yield name, method(fit, **{key: ARGUMENTS[key] for key in needed})
            except st.InputError as error:
                yield name, str(error)


def forbid_coding(monkeypatch):
    def fail(*_, **__):
        pytest.fail("Stored results needed an encoder or a coder.")

    for owner, name in [(PinnedEncoder, "encode"), (encoder, "encoder_folder"), (encoder.Encoder, "encode")]:
        monkeypatch.setattr(owner, name, fail)
    for coder in KNOWN_CODERS.values():
        monkeypatch.setattr(coder, "score", fail)


@over(IN_TURN)
def test_a_folder_gives_every_table_by_itself(case, saved, monkeypatch, sockets):
    def tables(fit):
        by_groups = {(of, by): fit.shares(by, of=of) for of, by in product(("main", "mentions"), groupings(case))}
        return dict(everything_shown(fit, figures=False)) | by_groups

    before, folder = tables(fitted(case)), saved(case)
    forbid_coding(monkeypatch)
    after = tables(st.load(folder))
    assert sum(isinstance(table, pd.DataFrame) for table in before.values()) > 15
    for name, table in before.items():
        if isinstance(table, str):
            assert after[name] == table
        else:
            pd.testing.assert_frame_equal(after[name], table, atol=1e-6, obj=str(name))
    assert not sockets


@over(IN_TURN)
def test_a_folder_gives_every_figure_export_and_report_by_itself(case, saved, tmp_path, monkeypatch, sockets):
    folder = saved(case)
    forbid_coding(monkeypatch)
    fit = st.load(folder)
    if case == IN_TURN[0]:  # a figure is drawn from its table alone
        assert sum(not isinstance(figure, str) for _, figure in everything_shown(fit, figures=True)) >= 9
        assert list((fit.save(tmp_path / "again") / "figures").glob("*.png"))
    files = [fit.export(tmp_path / f"coded.{kind}", text=True) for kind in ("csv", "xlsx", "dta", "sav", "tex")]
    assert all(file.stat().st_size for file in [*files, fit.tables(tmp_path / "banner.xlsx")])
    said = SAYS["corrected" if case.checked else CODERS[case.coder].coded_by]
    for public in (False, True):
        assert said in text_of(fit.report(tmp_path / f"{public}.html", public))
    assert not sockets


@over([Case("own", "columns", checked=True), Case("own", "long")])
def test_each_question_is_scored_once(case, tmp_path, monkeypatch):
    scored, score = Counter(), ByName.score
    monkeypatch.setattr(ByName, "score", lambda self, answers: scored.update(answers.texts) or score(self, answers))
    monkeypatch.setattr(results, "_sketches", lambda *_: {})
    rows = rows_of(case)
    fit = st.load(fit_rows(case, rows).save(tmp_path / "results"))
    fit.report(tmp_path / "public.html", public=True)
    assert scored.total() == (answers_of(rows)["text"] != "").sum()


# Law 8. No answer leaves the machine, unless this very command names where it goes.


@over(IN_TURN)
def test_a_fit_its_saving_and_its_report_open_no_socket(case, tmp_path, monkeypatch, sockets):
    monkeypatch.setenv("SURVEYTOPICS_VECTORS", str(tmp_path / "vectors"))
    monkeypatch.setattr(results, "_sketches", lambda *_: {})
    assert (fit_rows(case, rows_of(case)).save(tmp_path / "results") / "report.html").is_file()
    assert not sockets
