import html
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.estimation.evidence import MixtureEvidence
from surveytopics.analysis.report import explorer
from surveytopics.analysis.report import page as pages
from surveytopics.analysis.report.content import Content
from surveytopics.cli import app

HOSTILE = "<script>window.ran=1</script><img src=x onerror='window.ran=1'> <!-- $x^$ {{ x }}"
QUESTION, GROUP = f"q {HOSTILE}", f"g {HOSTILE}"
DESIGN = {"id": "id", "weight": "weight", "strata": "stratum", "psu": "psu"}
BROWSER_FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def frame():
    return st.synthetic_survey(0, 600).frame


@pytest.fixture(scope="module")
def hostile(frame):
    frame = frame.assign(id=[f"case{row:04}" for row in frame.index], text=frame["text"].fillna(""))
    frame.loc[:9, "text"] = f"water {HOSTILE}"
    frame = frame.assign(**{QUESTION: frame["text"], GROUP: np.where(frame.index % 2, HOSTILE, "=SUM(A1)")})
    fit = st.MoU(5).fit(st.Survey(frame, QUESTION, population=HOSTILE, **DESIGN), by=[GROUP, "party"])
    return st.Fit(fit.rename({1: HOSTILE, 2: "=SUM(A1)"})._result.with_run(command=HOSTILE))


def report_html(fit, public=False):
    return pages.report_html(fit._result, public=public)


def section(page, name):
    """A section's text."""
    markup = re.search(f'<section id="{name}".*?</section>', page, re.S)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


@pytest.mark.parametrize(
    ("model", "said", "unsaid"),
    [
        (
            st.MoU(4),
            ["4 topics", "found by clustering the clauses", "Taylor linearisation", "Binder, D."],
            ["Blei", "ANES"],
        ),
        (st.MoU(3, method="paper", inference="mode", intervals="posterior"), ["no account of the"], ["Binder", "stem"]),
        (st.LDA(3, weighted=False), ["Blei, D. M.", "the same weight", "hold fixed"], ["Nigam", "Pais"]),
        (st.MoU(codebook=st.Codebook.from_keywords({"Tap": "water"}, complete=True)), ["from a codebook"], ["rest"]),
        (st.HierarchicalMoU(3, fixed=["gender"], random=["state"]), ["by state come from the model"], ["No-U-Turn"]),
    ],
)
def test_each_method_reports_its_own_shares_methods_and_code(frame, model, said, unsaid):
    fit = model.fit(st.Survey(frame, "text", synthetic=True, **DESIGN), seed=2, by="party")
    page = report_html(fit)
    for row in fit.shares().itertuples():
        expected = f"{row.topic} {row.label} {row.share:.1%} {100 * row.lower:.1f}–{row.upper:.1%}"
        assert expected in section(page, "finding")
    for name in fit.coding.base.group_columns:
        for row in fit.shares(name).itertuples():
            assert f"{row.level} {row.share:.1%} {100 * row.lower:.1f}–{row.upper:.1%}" in section(page, "groups")
    assert ("Model estimates" in page) == model.is_hierarchical
    for public in (page, report_html(fit, public=True)):
        methods = section(public, "methods")
        assert all(text in methods for text in [*said, "The data are synthetic."])
        assert not any(text in methods.partition("To reproduce")[0] for text in unsaid)

    namespace = {"frame": frame}
    exec(html.unescape(re.search("<pre><code>(.*?)</code>", page, re.S)[1]), namespace)
    pd.testing.assert_frame_equal(namespace["fit"].shares(), fit.shares())


def test_replicates_and_anes_show_in_the_methods(frame, tmp_path):
    draws = np.random.default_rng(0).exponential(size=(20, len(frame)))
    replicates = {f"rep{number}": frame["weight"] * draw for number, draw in enumerate(draws)}
    frame.assign(**replicates).to_csv(path := tmp_path / "anes_timeseries_2020.csv", index=False)
    survey = st.read_survey(path, "text", weight="weight", replicates="rep", replicate_method="bootstrap")
    page = report_html(st.LDA(2).fit(survey))
    assert "20 replicate weights (bootstrap)" in page and "Taylor" not in page
    assert "American National Election Studies. ANES 2020 Time Series Study" in page
    assert "--by COLUMN" in section(page, "groups")


def test_the_report_repeats_no_estimate_that_saving_made(hostile, tmp_path, monkeypatch):
    fit, solved, solve = st.Fit(replace(hostile._result)), [], MixtureEvidence.shares
    fit.save(tmp_path / "results", report=False)
    monkeypatch.setattr(MixtureEvidence, "shares", lambda *given: solved.append(given[2]) or solve(*given))
    report_html(fit)
    assert len(solved) == 1 and (solved[0] == 1).all()  # the unweighted shares are new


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
    keywords = {"Tap": "water", "traffic": "traffic", "noise zqrepeated": "noise", "litter": "litter, zqwalking"}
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
    withheld = {row["label"] for row in content.topics if row["withheld"]}
    assert withheld - {"other"} == {"(rare words)", "litter"}
    assert not any("share" in row for row in content.topics if row["withheld"])
    counts = pd.crosstab(secretive.coding.respondents.covariate("area"), answers["topic"])
    levels = content.groups()[0]["levels"]
    shown = [(level["name"], cell["topic"]) for level in levels for cell in level["cells"] if "share" in cell]
    assert shown and all(counts.loc[cell] >= 5 for cell in shown)
    # With the island's answers unseen, each topic needs a second unseen area.
    assert pd.Series([topic for _, topic in shown]).value_counts().max() == 2
    assert [level["n"] is None for level in levels] == [False, True, False]
    assert not content.groups()[0]["test"]["of_topic"].keys() & set(counts.columns[(counts < 5).any()])


def test_the_command_adds_a_public_report_that_the_next_fit_removes(secretive, tmp_path):
    folder = secretive.save(tmp_path / "results")
    assert (folder / "figures" / "shares.png").is_file()
    full = (folder / "report.html").read_bytes()
    run = CliRunner().invoke(app, ["report", str(folder), "--public"])
    assert run.output.strip() == str(folder / "report-public.html")
    assert b"zq" not in (folder / "report-public.html").read_bytes()
    assert CliRunner().invoke(app, ["report", str(folder)]).exit_code == 0
    assert (folder / "report.html").read_bytes() == full
    secretive.save(folder, report=False)
    assert not list(folder.glob("*.html"))


@pytest.mark.parametrize("limit", [{"MOST_ANSWERS": 100}, {"MOST_CHARACTERS": 1_500}])
def test_a_large_survey_embeds_a_labelled_even_sample(hostile, monkeypatch, limit):
    monkeypatch.setattr(explorer, *limit.popitem())
    page = report_html(hostile)
    data = json.loads(re.search('application/json">(.*?)</script>', page)[1])
    rows = [int(case[4:]) for case in data["id"]]
    assert 30 < len(rows) <= 100 and rows[-1] > 570
    assert f"sample of {len(rows)} of the {data['total']} texts" in page
    expected = hostile.answers().iloc[rows]
    np.testing.assert_allclose(data["chance"], expected["probability"].fillna(-0.001) * 1000, atol=0.51)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*BROWSER_FLAGS.split(), "--disable-sync"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a fit's report. Any error in the page, and any request but for the file itself, fails the test."""
    page, faults, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_report(fit, public=False):
        page.goto(fit.report(path, public).as_uri())
        return page

    yield open_report
    page.close()
    assert not faults


@pytest.mark.parametrize(("width", "public"), [(1280, False), (360, False), (360, True)])
def test_hostile_text_stays_text_and_the_page_fits_the_screen(hostile, visit, width, public):
    page = visit(hostile, public)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2 * (not public)]
    for place in ("h1", "#finding tbody", "#groups", ".paste", *([] if public else ["#rows", "pre"])):
        assert HOSTILE in page.text_content(place)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_answers_can_be_searched_filtered_sorted_and_paged(hostile, visit):
    page, people = visit(hostile), hostile.coding.respondents
    table = hostile.answers().assign(text=people.main_text, party=people.covariate("party"))

    def shown():
        return [about.split()[1] for about in page.locator("#rows small").all_text_contents()]

    listed = table[table["status"] != "blank"]["id"].tolist()
    page.click("#next")
    assert shown() == listed[20:40]
    page.fill("#search", "WATER")
    wanted = table[table["text"].str.contains("water", case=False)]
    assert page.text_content("#found") == f"1–20 of {len(wanted)}"
    page.select_option("select.group >> nth=1", label="Democrat")
    page.select_option("#topic", label=f"{wanted['topic'].iloc[0]} {wanted['label'].iloc[0]}")
    wanted = wanted[(wanted["party"] == "Democrat") & (wanted["label"] == wanted["label"].iloc[0])]
    assert shown() == wanted["id"].tolist()[:20] != []

    page.reload()
    page.select_option("#order", "uncertain")
    chances = table.set_index("id")["probability"]
    np.testing.assert_allclose(chances[shown()], chances.nsmallest(20), atol=0.001)
    page.fill("#search", "case0007")
    assert shown() == ["case0007"]


def test_the_downloaded_codebook_renames_and_merges_in_the_next_fit(hostile, visit, tmp_path):
    page = visit(hostile)
    page.fill(".entry input >> nth=2", ' Kävely, "walks" ')
    page.select_option(".entry select >> nth=4", "3")
    page.select_option(".entry select >> nth=3", "2")
    assert page.locator(".entry select >> nth=2").locator("option[value='4']").is_disabled()
    assert "3 topics" in page.text_content("#outcome")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)

    assert '\n"\'=SUM(A1)",' in path.read_text(encoding="utf-8")
    merged = hostile.codebook.merge([3, 4, 5], 'Kävely, "walks"')
    pd.testing.assert_frame_equal(st.Codebook.read(path).table(), merged.table())
    before = hostile.shares()["share"]
    after = st.MoU(codebook=path).fit(hostile.coding.respondents.survey).shares().set_index("label")["share"]
    expected = {"other": before[0], HOSTILE: before[1], "=SUM(A1)": before[2], 'Kävely, "walks"': before[3:].sum()}
    assert after.to_dict() == pytest.approx(expected, abs=0.03)


def test_a_hundred_thousand_answers_are_searched_but_one_page_is_drawn(visit):
    texts = np.resize(["water pipes", "traffic jams", "loud noise", "broken water pipes"], 100_000)
    codebook = st.Codebook.from_keywords({word: word for word in ("water", "traffic", "noise")}, complete=True)
    page = visit(st.MoU(codebook=codebook).fit(st.Survey(pd.DataFrame({"text": texts}), "text")))
    assert page.text_content("#found") == "1–20 of 100,000"
    page.select_option("#order", "uncertain")
    page.fill("#search", "pipes broken")
    assert page.text_content("#found") == "1–20 of 25,000"
    assert page.evaluate("document.querySelectorAll('*').length") < 2_000
