import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.estimation.evidence import MixtureEvidence
from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.estimation.returning import STEADY
from surveytopics.analysis.report import explorer
from surveytopics.analysis.report import page as pages
from surveytopics.analysis.report.content import Content
from surveytopics.cli import app

HOSTILE = "<script>window.ran=1</script><img src=x onerror='window.ran=1'> <!-- $x^$ {{ x }}"
QUESTION, GROUP = f"q {HOSTILE}", f"g {HOSTILE}"
DESIGN = {"id": "id", "weight": "weight", "strata": "stratum", "psu": "psu"}
THEMES = {"Tap": "water", "Roads": "traffic", "Holes": "potholes", "Din": "noise", "Mess": "litter"}


@pytest.fixture(scope="module")
def frame():
    return st.synthetic_survey(0, 600).frame


@pytest.fixture(scope="module")
def hostile(frame):
    frame = frame.assign(id=[f"case{row:04}" for row in frame.index], text=frame["text"].fillna(""))
    frame.loc[:9, "text"] = f"water {HOSTILE}"
    frame = frame.assign(**{QUESTION: frame["text"], GROUP: np.where(frame.index % 2, HOSTILE, "=SUM(A1)")})
    fit = st.MoU(5, embeddings=False).fit(st.Survey(frame, QUESTION, population=HOSTILE, **DESIGN), by=[GROUP, "party"])
    return st.Fit(fit.rename({1: HOSTILE, 2: "=SUM(A1)"})._result.with_run(command=HOSTILE))


def report_html(fit, public=False):
    return pages.report_html(fit._result, public=public)


def text_of(markup):
    return " ".join(html.unescape(re.sub("<style>.*?</style>|<[^>]*>", " ", markup, flags=re.S)).split())


def section(page, name):
    return text_of(re.search(f'<section id="{name}".*?</section>', page, re.S)[0])


def figure(row):
    return f"{percent(row.share)} {100 * row.lower:.1f}–{row.upper:.1%}"


def reproduced(page, **names):
    exec(html.unescape(re.search("<pre><code>(.*?)</code>", page, re.S)[1]), names)
    return names["fit"]


def by_keywords(frame, by=(), keywords=THEMES, **nets):
    """Each label in `nets` gets that net, and a description."""
    codebook = st.Codebook.from_keywords(keywords, complete=True)
    entries = [
        replace(e, net=nets[e.label], description=f"All about {e.label}") if e.label in nets else e
        for e in codebook.entries
    ]
    model = st.MoU(codebook=replace(codebook, entries=tuple(entries)), embeddings=False)
    return model.fit(st.Survey(frame, "text"), by=by)


def answers_by_area(cells):
    rows = [(area, text) for area, texts in cells.items() for text, count in texts.items() for _ in range(count)]
    return pd.DataFrame(rows, columns=["area", "text"])


@pytest.mark.parametrize(
    ("model", "said", "unsaid"),
    [
        (
            st.MoU(4),
            ["4 topics", "found by clustering the clauses", "Taylor linearisation", "Binder, D."],
            ["Blei", "ANES"],
        ),
        (st.MoU(3, method="paper", inference="mode", intervals="posterior"), ["no account of the"], ["Binder", "stem"]),
        (st.LDA(3, weighted=False), ["Blei, D. M.", "the same weight", "allow for the estimation"], ["Nigam", "Pais"]),
        (st.MoU(codebook=st.Codebook.from_keywords({"Tap": "water"}, complete=True)), ["from a codebook"], ["rest"]),
        (
            st.HierarchicalMoU(3, fixed=["gender"], random=["state"], embeddings=False),
            ["by state come from the model"],
            ["No-U-Turn"],
        ),
    ],
)
def test_each_method_reports_its_own_shares_methods_and_code(frame, model, said, unsaid):
    fit = model.fit(st.Survey(frame, "text", synthetic=True, **DESIGN), seed=2, by="party")
    page = report_html(fit)
    for row in fit.shares().itertuples():
        mark = " unstable" * (getattr(row, "returns", 1) < STEADY)
        assert f"{row.topic} {row.label}{mark} {figure(row)}" in section(
            page, "finding" if fit.coding.headline == "main" else "main"
        )
    groups = section(page, "groups")
    for name in fit.coding.base.group_columns:
        estimator = "model" if name == "state" else "auto"
        for row in fit.shares(name, of=fit.coding.headline, estimator=estimator).dropna(subset="share").itertuples():
            views = [view for view in groups.split("Topic, for ") if view.startswith(f"{row.level} ")]
            assert any(f"{row.label} {figure(row)}" in view.replace(" unstable", "") for view in views)
    assert ("Model estimates" in page) == model.is_hierarchical
    for public in (page, report_html(fit, public=True)):
        methods = section(public, "methods")
        assert all(text in methods for text in [*said, "The data are synthetic."])
        assert not any(text in methods.partition("To reproduce")[0] for text in unsaid)

    pd.testing.assert_frame_equal(reproduced(page, frame=frame).shares(), fit.shares())


def test_a_fit_that_was_changed_afterwards_is_reproduced_as_changed(frame, tmp_path):
    fit = st.MoU(4, embeddings=False).fit(st.Survey(frame, "text", **DESIGN))
    fit = st.Fit(fit._result.with_run(command="surveytopics fit survey.csv"))
    first, second = fit.codebook.labels[:2]
    changed = fit.rename({1: "A", 2: first}).with_intervals("posterior").rename({"A": second}).with_wording("Why?")
    page = (changed.save(tmp_path / "results") / "report.html").read_text(encoding="utf-8")
    assert "surveytopics fit" not in page and report_html(st.load(tmp_path / "results")) == page
    again = reproduced(page, frame=frame).shares()
    pd.testing.assert_frame_equal(again, changed.shares())
    assert list(again["label"][1:3]) == [second, first] and again.attrs["question"] == "Why?"


@pytest.mark.long
@pytest.mark.parametrize("model", [st.MoU(), st.MoU(4, embeddings=False)])
def test_a_refit_with_another_label_has_the_same_stability_and_methods(frame, model, tmp_path):
    survey, path = st.Survey(frame, "text", **DESIGN), tmp_path / "codebook.csv"
    first = st.load(model.fit(survey).save(tmp_path / "first", report=False))
    table = pd.read_csv(tmp_path / "first" / "codebook.csv")
    table.assign(label=["My own", *table["label"][1:]]).to_csv(path, index=False)
    second = st.load(st.MoU(codebook=path).fit(survey).save(tmp_path / "second", report=False))
    pd.testing.assert_frame_equal(second._result.run.stability, first._result.run.stability)
    before, after = (section(report_html(fit, public=True), "methods") for fit in (first, second))
    assert before == after and "codebook" not in after
    assert f"{len(table) - 2} are automatic" in section(report_html(second), "finding")

    later = report_html(st.MoU(codebook=path).fit(st.Survey(frame[:300], "text")))
    assert "from a codebook" in section(later, "methods") and "Found again" not in later


def test_wording_comes_from_labels_and_can_be_set_without_a_refit(frame, tmp_path):
    pyreadstat.write_sav(frame, tmp_path / "s.sav", column_labels={"text": "What is wrong?", "party": "Your side"})
    fit = st.MoU(3, embeddings=False).fit(st.read_survey(tmp_path / "s.sav", "text"), by="party")
    folder = fit.save(tmp_path / "results")
    page, drawn = (folder / "report.html").read_text(encoding="utf-8"), fit.plot_shares("party")
    assert "<title>What is wrong?" in page and "By Your side" in section(page, "groups")
    assert drawn.title.endswith("by Your side") and "What is wrong?" in [text.get_text() for text in drawn.texts]

    before = {name: (folder / name).read_bytes() for name in ("fit.nc", "figures/shares.png")}
    for options in (["--public", "--population", "townspeople"], ["--question", "What irks you?"]):
        assert CliRunner().invoke(app, ["report", str(folder), *options]).exit_code == 0
    for name in ("report.html", "report-public.html"):
        page = (folder / name).read_text(encoding="utf-8")
        assert "<title>What irks you?" in page and "Among townspeople" in section(page, "finding")
    assert [(folder / name).read_bytes() == old for name, old in before.items()] == [True, False]
    attrs = st.load(folder).shares().attrs
    assert (attrs["question"], attrs["population"]) == ("What irks you?", "townspeople (unweighted sample)")


@pytest.fixture(scope="module")
def lists():
    """Many answers name two things, and nobody on the Isles answered."""
    north = {"traffic, potholes": 30, "water": 25, "potholes": 10, "noise, water": 15, "litter": 10, "sunshine": 10}
    south = {"traffic, potholes": 10, "water": 40, "traffic": 20, "noise, litter": 25, "sunshine": 5}
    frame = answers_by_area({"North": north, "South": south, "Isles": {"": 9}})
    return by_keywords(frame, "area", Roads="Streets", Holes="Streets")


def test_lists_lead_with_mentions_nets_and_the_share_with_no_code(lists):
    page = report_html(lists)
    finding, groups = section(page, "finding"), section(page, "groups")
    rows = re.findall(r"(Streets net|[A-Z]\w+|other) (\d+\.\d)% \d", finding)
    expected = {"Tap": 40, "Streets net": 35, "Roads": 30, "Holes": 25, "Din": 20, "Mess": 17.5, "other": 7.5}
    assert [(label, float(share)) for label, share in rows] == list(expected.items())
    assert "Machine-coded." in finding and "All about Holes" in section(page, "topics")
    assert "Isles n = 0" in groups and "no sample" in groups and "nan" not in text_of(page).split()
    for row in lists.compare({"area": "North"}, {"area": "South"}, of="mentions").itertuples():
        figures = f"{100 * row.difference:+z.1f} {100 * row.lower:+z.1f} to {100 * row.upper:+z.1f}"
        assert f"{row.share_1:.1%} {row.share_2:.1%} {figures.replace('-', '−')}" in groups
    low, high = re.search(r"other 10.0% 5.0% \+5.0 (\S+) to (\S+)", groups).groups()
    assert float(low.replace("−", "-")) + float(high) == pytest.approx(10, abs=0.11)


def test_a_report_of_main_topics_still_gives_nets_by_group_and_leads_with_what_a_check_corrects():
    single = {"traffic": 20, "potholes": 10, "water": 50, "traffic, potholes": 5, "noise": 15}
    fit = by_keywords(answers_by_area({"North": single, "South": single}), "area", Roads="Streets", Holes="Streets")
    assert "The largest topic" in section(report_html(fit), "finding")
    assert "Streets net 35.0%" in section(report_html(fit), "groups")
    assert "Streets net 35.0%" in section(report_html(fit, public=True), "groups")
    finding = section(report_html(fit.with_check(fit.check_sample(50).assign(code="Tap|Din"))), "finding")
    assert "most mentioned" in finding and "Corrected by a person" in finding


@pytest.mark.parametrize(("size", "said"), [(100, "Corrected by a person"), (200, "Coded wholly by people.")])
def test_tables_say_who_coded_them(lists, size, said):
    sheet = lists.check_sample(size)
    # The person takes noise for litter.
    words = {word: "Mess" if word == "noise" else label for label, word in THEMES.items()}
    sheet["code"] = ["|".join({words.get(word, "other") for word in text.split(", ")}) for text in sheet["text"]]
    fit = lists.with_check(sheet)
    for public in (False, True):
        page = report_html(fit, public=public)
        assert said in section(page, "finding") and said in section(page, "groups") and "added since" not in page
        assert f"Mess {figure(fit.mentions().set_index('label').loc['Mess'])}" in section(page, "finding")
        if size == 100:
            mess = fit.accuracy().set_index("label").loc["Mess"]
            counts = f"({mess.by_both} of {mess.by_machine}) {mess.recall:.0%} ({mess.by_both} of {mess.mentions})"
            rates = f"{mess.recall:.0%}" if public else counts
            assert f"Mess {mess.mentions} 100% {rates} {mess.f1:.2f}" in section(page, "accuracy")
            assert "regression estimator" in section(page, "methods") and "Machine-coded" in section(page, "main")
        else:
            assert 'id="accuracy"' not in page and "Machine-coded" not in page


def test_replicates_and_anes_show_in_the_methods(frame, tmp_path):
    draws = np.random.default_rng(0).exponential(size=(20, len(frame)))
    replicates = {f"rep{number}": frame["weight"] * draw for number, draw in enumerate(draws)}
    frame.assign(**replicates).to_csv(path := tmp_path / "anes_timeseries_2020.csv", index=False)
    survey = st.read_survey(path, "text", weight="weight", replicates="rep", replicate_method="bootstrap")
    page = report_html(st.LDA(2).fit(survey))
    assert "20 replicate weights (bootstrap)" in page and "Taylor" not in page
    assert "American National Election Studies. ANES 2020 Time Series Study" in page
    assert "--by COLUMN" in section(page, "groups") and "surveytopics review DIR" in section(page, "answers")


def test_the_report_repeats_no_estimate_that_saving_made(hostile, tmp_path, monkeypatch):
    fit, solved, solve = st.Fit(replace(hostile._result)), [], MixtureEvidence.shares
    fit.save(tmp_path / "results", report=False)
    monkeypatch.setattr(MixtureEvidence, "shares", lambda *given: solved.append(given[2]) or solve(*given))
    report_html(fit)
    assert all((weights == 1).all() for weights in solved) and len(solved) <= 1  # the unweighted shares are new


def test_a_notebook_shows_text_as_text(hostile):
    shown = hostile._repr_html_()
    assert "<script" not in shown and "<img" not in shown
    assert "$" not in shown.replace("<span>$</span>", "")
    assert HOSTILE in html.unescape(re.sub("<[^>]*>", "", shown))


@pytest.fixture(scope="module")
def secretive(tmp_path_factory):
    """Everything that must stay out of a public report has "zq" in it."""
    cells = {"North": (30, 20, 12, 9), "South": (25, 2, 14, 8), "West": (21, 18, 16, 11), "zqisland": (1, 1, 1, 0)}
    rows = [
        (area, text)
        for area, counts in cells.items()
        for text, count in zip(("water pipes", "traffic jams", "noise", "litter"), counts, strict=True)
        for _ in range(count)
    ]
    rows += [("West", "zqrare")] * 3 + [("West", "noise" + " zqrepeated" * 9), ("West", "trafficzq"), ("West", "")]
    rows += [("West", f"litter zqwalk{ending}") for ending in ("", "s", "ed", "ing", "ing")]
    frame = pd.DataFrame(rows, columns=["area", "text"])
    frame = frame.assign(id=[f"zq{row}" for row in frame.index], income=frame.index * 3.7 + 9000.13)
    folder = tmp_path_factory.mktemp("zqfolder")
    frame.to_csv(folder / "zqfile.csv", index=False)
    pd.DataFrame({"id": [*frame["id"], "zqlost"], "w": 1.0}).to_csv(folder / "zqweights.csv", index=False)
    survey = st.read_survey(
        folder / "zqfile.csv", "text", "id", join=folder / "zqweights.csv", where={"area": list(cells)}
    )
    keywords = {
        "Tap": "water",
        "traffic": "traffic",
        "noise zqrepeated": "noise, zqrepeated",
        "litter": "litter, zqwalking",
    }
    codebook = st.Codebook.from_keywords(keywords | {"zqrare": "zqrare, zqunused"}, complete=True)
    cleaning = st.Cleaning(corrections={"trafficzq": "traffic"}, extra_stop_words=("zqname",))
    fit = st.MoU(codebook=codebook, cleaning=cleaning).fit(survey, by=["area", "income"])
    return st.Fit(fit._result.with_run(command="surveytopics fit zqfile.csv"))


def test_a_public_report_holds_nothing_rare_in_its_bytes(secretive):
    full, public = report_html(secretive), report_html(secretive, public=True)
    secrets = ["zqisland", "zqrare", "zqrepeated", "trafficzq", "zqwalking", "zq17", "zqfile", "zqlost", "zqunused"]
    assert all(secret in full for secret in [*secrets, "9000.13", "water pipes"])
    assert not re.search(r"zq|9000\.13|<script|<q[ >]", public)
    assert all(text in section(public, "finding") for text in ["Tap", "noise …", "(rare words)", "all but a few"])


def test_a_public_report_withholds_small_cells_and_their_complements(secretive):
    content, answers = Content(secretive._result, public=True), secretive.answers()
    withheld = {row["label"] for row in content.main.overall if row["withheld"]}
    assert withheld - {"other"} == {"(rare words)", "litter"}
    assert not any("share" in row for row in content.main.overall if row["withheld"])
    assert {row["label"] for row in content.mentions.overall if row["withheld"]} == withheld
    counts = pd.crosstab(secretive.coding.respondents.covariate("area"), answers["topic"])
    levels = content.groups[0].levels
    shown = [(level["name"], cell["topic"]) for level in levels for cell in level["cells"] if "share" in cell]
    counts.loc["South + smaller groups"] = counts.loc["South"] + counts.loc["zqisland"]
    assert shown and all(counts.loc[cell] >= 5 for cell in shown if cell[1] in counts)
    assert [level["name"] for level in levels] == ["North", "West", "South + smaller groups"]
    assert not content.groups[0].test["of_topic"].keys() & set(counts.columns[counts.loc["South + smaller groups"] < 5])


def test_people_of_unknown_group_are_left_out_and_cost_no_other_cell():
    plenty = dict.fromkeys(THEMES.values(), 12)
    fit = by_keywords(answers_by_area({"North": plenty, "South": plenty, None: {"water": 4, "noise": 1}}), "area")
    group = Content(fit._result, public=True).groups[0]
    assert [(level["name"], level["n"]) for level in group.levels] == [("North", 60), ("South", 60)]
    assert not any(cell["withheld"] for cell in group.cells if cell["kind"] == "code")
    assert "(missing)" in report_html(fit) and "(missing)" not in report_html(fit, public=True)


def test_a_net_gives_back_no_small_mention():
    usual = {"traffic": 20, "potholes": 20, "water, noise": 30, "litter, water": 10, "noise": 10, "sunshine": 8}
    frame = answers_by_area({"North": usual, "South": usual | {"potholes": 2}, "West": usual})
    fit = by_keywords(frame, "area", Roads="Streets", Holes="Streets")
    group = Content(fit._result, public=True).groups[0]
    withheld = {level["name"]: {cell["label"] for cell in level["cells"] if cell["withheld"]} for level in group.levels}
    # Otherwise the net less Roads would give the two back, or everyone less North and West would.
    assert sorted(map(sorted, withheld.values())) == [[], ["Holes", "Roads"], ["Holes", "Roads"]] and withheld["South"]
    for pair in group.pairs:
        hidden = withheld[pair["first"]] | withheld[pair["second"]]
        assert {row["label"] for row in pair["rows"] if "difference" not in row} == hidden


@pytest.mark.parametrize(
    "answers",
    [
        ["nurse Zqotto Zqbraxby was rude"] * 3 + ["Nurse Zqotto Zqbraxby was RUDE!"] * 3,
        ["Zqbraxby zqotto@zqmail.org"] * 6,
        [
            f"Zqbraxby {why}: ozqbraxby@zqmail.org, 555 010 9876"
            for why in ("late", "rude", "slow", "curt", "cold", "loud")
        ],
    ],
)
def test_copies_of_a_long_answer_and_contact_details_stay_out_of_a_public_report(answers):
    survey = st.Survey(pd.DataFrame({"text": [*answers, *["rent", "crime", "jobs"] * 30]}), "text")
    fit = st.MoU(4, embeddings=False).fit(survey)
    assert "zqbraxby" in " ".join(fit.top_words()["word"])
    public = report_html(fit, public=True) + report_html(st.MoU(codebook=fit.codebook).fit(survey), public=True)
    assert not re.search("zq|9876", public, re.I) and all(
        word in section(public, "topics") for word in ("rent", "jobs")
    )


def test_a_public_report_keeps_the_researchers_labels_and_speaks_to_its_reader(secretive, hostile):
    renamed = secretive.rename({"noise zqrepeated": "Foreign zqrepeated", "litter": "Ask zqann@zqmail.org"})
    page = text_of(report_html(renamed, public=True))
    assert "Foreign zqrepeated" in page and "Ask …" in page and "None is automatic" in page
    assert "3 are automatic" in text_of(report_html(hostile, public=True))
    assert not re.search(r"--\w|\.csv|\bfit\.\w|\bst\.\w|surveytopics [a-z]|full report", page)


def test_the_command_adds_a_public_report_that_the_next_fit_removes(secretive, tmp_path):
    folder = secretive.save(tmp_path / "results")
    assert (folder / "figures" / "shares.png").is_file()
    full = (folder / "report.html").read_bytes()
    run = CliRunner().invoke(app, ["report", str(folder), "--public"])
    assert run.stdout.strip() == str(folder / "report-public.html")
    assert all(said in run.stderr for said in ("By area: withheld", "Labels that lost a word", "--population"))
    assert b"zq" not in (folder / "report-public.html").read_bytes()
    assert CliRunner().invoke(app, ["report", str(folder)]).exit_code == 0
    assert (folder / "report.html").read_bytes() == full
    secretive.save(folder, report=False)
    assert not list(folder.glob("*.html"))


@pytest.mark.parametrize("limit", [("MOST_ANSWERS", 100), ("MOST_CHARACTERS", 1_500)])
def test_a_large_survey_embeds_a_labelled_sample_that_ignores_row_order(frame, monkeypatch, limit):
    monkeypatch.setattr(explorer, *limit)
    samples = []
    for rows in (frame, frame.sample(frac=1, random_state=0)):
        model = st.MoU(codebook=st.Codebook.from_keywords(THEMES, complete=True), embeddings=False)
        page = report_html(fit := model.fit(st.Survey(rows, "text", **DESIGN)))
        data = json.loads(re.search('application/json">(.*?)</script>', page)[1])
        assert 20 < len(data["id"]) <= 100 and f"sample of {len(data['id'])} of the {data['total']} texts" in page
        expected = fit.answers().set_index("id").loc[data["id"]]
        np.testing.assert_allclose(data["chance"], expected["probability"].fillna(-0.001) * 1000, atol=0.51)
        samples.append(set(data["id"]))
    assert samples[0] == samples[1]
