"""Two people code one check: their agreement, what a disagreement counts as, and how it is settled."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.cli import app

FRAME = st.Codebook.from_keywords({"fruit": "apple", "tools": "hammer", "music": "violin"}, complete=True)
FRAME = replace(FRAME, entries=(FRAME.entries[0], *(replace(code, net="things") for code in FRAME.entries[1:])))
ANN = {"apple": "fruit", "pear": "fruit", "hammer": "tools", "piano hammer": "music", "violin": "music"}
ANN |= {"apple hammer": "fruit|tools", "weather": "other"}
BO = ANN | {"pear": "other", "piano hammer": "tools", "weather": "fruit"}
FIGURES = ["share", "se", "lower", "upper"]


@pytest.fixture(scope="module")
def table():
    rng, size = np.random.default_rng(0), 800
    psu = np.arange(size) % 40
    texts = np.where((psu < 8) & (rng.random(size) < 0.4), "pear", rng.choice(list(ANN), size))
    columns = {"text": texts, "more": rng.choice(list(ANN), size), "group": rng.choice(["a", "b"], size)}
    return pd.DataFrame({"id": np.arange(size) + 100, **columns, "weight": rng.lognormal(0, 0.4, size), "psu": psu})


def fitted(table, text="text"):
    return st.MoU(codebook=FRAME, embeddings=False).fit(st.Survey(table, text, "id", weight="weight", psu="psu"))


@pytest.fixture(scope="module")
def fit(table):
    return fitted(table)


def filled(sheet, person):
    return sheet.assign(code=sheet["text"].map(person))


@pytest.fixture(scope="module")
def ann(fit):
    return filled(fit.check_sample(200, coder="Ann"), ANN)


@pytest.fixture(scope="module")
def bo(fit, ann):
    return filled(fit.with_check(ann).blind_copy("Bo"), BO)


def assert_same(one, two, **options):
    pd.testing.assert_frame_equal(one.mentions(**options)[FIGURES], two.mentions(**options)[FIGURES])


def test_a_copy_is_blind_and_leaves_out_what_its_coder_has_done(fit, ann, bo):
    part = fit.with_check(ann).blind_copy("Bo", 50)
    assert set(part["code"]) == {""} and list(part) == list(ann) and set(bo["id"]) == set(ann["id"])
    rest = fit.with_check(ann, filled(part, BO)).blind_copy("bo")
    assert sorted([*part["id"], *rest["id"]]) == sorted(ann["id"])
    for checked, name, message in ((fit, "Bo", "no check"), (fit.with_check(ann), "Ann", "every answer")):
        with pytest.raises(st.InputError, match=message):
            checked.blind_copy(name)


def test_a_copy_has_the_numbers_of_the_codebook_that_it_was_made_from(fit, table, ann):
    survey = st.Survey(table, "text", "id", weight="weight", psu="psu")
    later = st.MoU(codebook=replace(FRAME, entries=FRAME.entries[::-1]), embeddings=False).fit(survey)
    numbers = {label: str(number) for number, label in enumerate(later.codebook.labels, 1)}
    copy = filled(later.with_check(ann).blind_copy("Bo"), ANN).replace({"code": numbers})
    for sheets in ((ann, copy), (copy, ann)):
        both = later.with_check(*sheets)
        assert both.disagreements().empty and len(both.coding.placed_codes.draws) == 1


def test_a_disagreement_counts_half_in_codes_and_nets(fit, ann, bo):
    first, second, both = (fit.with_check(*sheets).mentions(by="group") for sheets in ([ann], [bo], [ann, bo]))
    assert np.abs(first["share"] - second["share"]).max() > 0.05
    # The slopes' bounds and the reconciling are not linear.
    np.testing.assert_allclose(both["share"], (first["share"] + second["share"]) / 2, atol=0.003)
    np.testing.assert_allclose(*(table.query("label == 'things'")["se"] for table in (both, first)))


@pytest.mark.parametrize("text", ["text", ["text", "more"]])
def test_where_both_code_everything_the_shares_are_the_mean_of_theirs(table, text):
    fit = fitted(table[:150], text)
    sheets = [filled(fit.check_sample(300, coder=name), person) for name, person in (("Ann", ANN), ("Bo", BO))]
    each, both = [fit.with_check(sheet).mentions()["share"] for sheet in sheets], fit.with_check(*sheets)
    np.testing.assert_allclose(both.mentions()["share"], np.mean(each, axis=0))
    assert both.coding.headline == "mentions"
    assert set(both.mentions()["coded_by"]) == {"people"} and both.agreement()["lower"][:-1].notna().all()


def test_a_check_of_two_columns_corrects_their_union_while_in_dispute(table):
    fit = fitted(table, ["text", "more"])
    first = fit.with_check(filled(fit.check_sample(100, coder="Ann"), ANN))
    both = first.with_check(filled(first.blind_copy("Bo", 60), BO))
    topped_up = both.with_check(filled(both.check_sample(50, coder="Ann"), ANN))
    assert len(both.disagreements()) and set(topped_up.mentions()["coded_by"]) == {"corrected"}


def test_neither_the_order_of_the_files_nor_the_names_change_a_number(fit, ann, bo):
    third = filled(bo[:80], ANN | {"violin": "tools"}).assign(coder="Cy")
    first, *others = (fit.with_check(*sheets) for sheets in list(permutations([ann, bo, third]))[::2])
    for other in (*others, fit.with_check(*(sheet.drop(columns="coder") for sheet in (third, bo, ann)))):
        assert_same(first, other, by="group")
        pd.testing.assert_frame_equal(first.codes(), other.codes())
        pd.testing.assert_frame_equal(first.shares(), other.shares())
        pd.testing.assert_frame_equal(first.accuracy(), other.accuracy())
    pd.testing.assert_frame_equal(first.agreement(), others[-1].agreement())
    assert_same(fit.taught(ann, bo), fit.taught(bo, ann))


def test_settled_codes_stand_and_leave_the_agreement_as_it_was(fit, ann, bo):
    both = fit.with_check(ann, bo)
    sheet = both.disagreements()
    assert set(sheet["text"]) == {"pear", "piano hammer", "weather"} and set(sheet["code"]) == {""}
    assert sheet["given by Bo"].tolist() == sheet["text"].map(BO).tolist()
    agreed = BO | {"piano hammer": "music|fruit"}
    by_hand = filled(sheet, agreed)[["id", "code"]].assign(draw="Settled")
    for settled in (both.with_check(filled(sheet, agreed)), fit.with_check(by_hand, bo, ann)):
        assert_same(settled, fit.with_check(filled(ann, agreed)), by="group")
        pd.testing.assert_frame_equal(settled.agreement(), both.agreement())
        assert settled.disagreements().empty
    assert (
        len(both.with_check(sheet.assign(code=["other", *[""] * (len(sheet) - 1)])).disagreements()) == len(sheet) - 1
    )


def test_a_settlement_needs_a_disagreement_and_has_no_rival(fit, ann, bo):
    sheet = fit.with_check(ann, bo).disagreements()
    alone = fit.with_check(ann, filled(sheet, BO))
    assert_same(alone, fit.with_check(ann))
    assert "settles nothing" in alone.coding.human_codes.notes[0]
    with pytest.raises(st.InputError, match="no other sheet codes"):
        fit.with_check(filled(sheet, BO))
    with pytest.raises(st.InputError, match="settled in different ways"):
        fit.with_check(ann, bo, filled(sheet, ANN), filled(sheet, BO))


def test_in_an_older_result_the_first_sheet_still_stands(fit, ann, bo):
    both = fit.with_check(bo, ann)._result
    record = {key: value for key, value in both.human_codes.record().items() if key != "settlements"}
    older = HumanCodes.from_record(HumanCodes.from_record(record).record())
    assert_same(st.Fit(replace(both, human_codes=older)), fit.with_check(bo), by="group")


def test_kappa_is_scikit_learns_and_the_gap_is_rs(fit, table, ann, bo, run_r, tmp_path):
    from sklearn.metrics import cohen_kappa_score, f1_score

    drawn = np.random.default_rng(1).choice(len(table), 200, replace=False)
    own = table.iloc[drawn][["id", "text"]].assign(draw="1", chance=0.25)
    sheets = filled(own, ANN).assign(coder="Ann"), filled(own[:120], BO).assign(coder="Bo")
    ours, labels = fit.with_check(*sheets).agreement(), fit.codebook.labels
    one, two = (table["text"].map(person).str.get_dummies()[labels] for person in (ANN, BO))
    first, second = one.iloc[drawn[:120]], two.iloc[drawn[:120]]
    np.testing.assert_allclose(ours["kappa"][:-1], [cohen_kappa_score(first[code], second[code]) for code in labels])
    assert ours["f1"].iloc[-1] == pytest.approx(f1_score(first, second, average="micro"))

    table.join(one - two).assign(both=table.index.isin(drawn[:120]).astype(int)).to_csv(tmp_path / "survey.csv")
    program = """
    d <- read.csv("survey.csv"); d$many <- 1e7; results <- NULL
    design <- function(d) twophase(list(~psu, ~1), fpc = list(~many, NULL), subset = ~I(both == 1), data = d)
    for (code in c("fruit", "tools", "music")) {
      d$top <- d$weight * d[[code]]; gap <- svyratio(~top, ~weight, design(d))
      results <- rbind(results, data.frame(code, gap = coef(gap), se = SE(gap)))
    }
    write.csv(results, "r.csv")
    """
    run_r(program, tmp_path)
    theirs = pd.read_csv(tmp_path / "r.csv").set_index("code").loc[labels]
    np.testing.assert_allclose(ours["gap"][:-1], theirs["gap"])
    np.testing.assert_allclose(ours["se"][:-1], theirs["se"], rtol=0.005)


def test_the_commands_copy_list_and_settle_and_a_public_report_names_nobody(fit, ann, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).output

    fit.with_check(ann.assign(coder="Ann <Lee>")).save("first", report=False)
    run("sample first --again --coder Bodil --out second.csv")
    filled(pd.read_csv("second.csv"), BO).to_excel("bodil.xlsx", index=False)
    st.load("first").with_check("bodil.xlsx").save("both", report=False)
    assert "by Bodil" in run("agreement both --out settle.csv")
    filled(pd.read_csv("settle.csv"), ANN).to_csv("settle.csv", sep=";", index=False)
    settled = st.load(st.load("both").with_check("settle.csv").save("settled", report=False))
    assert_same(settled, fit.with_check(ann))
    private, public = (settled.report(f"{own}.html", public=own).read_text(encoding="utf-8") for own in (False, True))
    assert "Ann &lt;Lee&gt;" in private and "settle.csv" in private
    assert "Person 2" in public and "Lee" not in public and "bodil" not in public.lower()
    assert all(f"{kappa:.2f}" in page for kappa in settled.agreement()["kappa"] for page in (private, public))
