"""Small areas that a check corrects: against known truth, against NUTS, and as the tables and the report give them."""

import re
from dataclasses import replace

import numpy as np
import nutpie
import pandas as pd
import pytensor
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from nutpie.compiled_pyfunc import from_pyfunc
from pymc.pytensorf import join_nonshared_inputs
from scipy.special import expit
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS
from surveytopics.cli import app

WORDS = ["apple", "pear", "plum", "saw"]
PLAIN = st.Codebook.from_keywords({word: word for word in WORDS}, complete=True)
FRAME = replace(PLAIN, entries=tuple(replace(e, net="fruit" * (e.label in WORDS[:2])) for e in PLAIN.entries))
AREAS = [f"area {number:02}" for number in range(20)]
TINY = 1e-6


def simulated(seed, size, missed=(0.1, 0.6), single=False):
    """A synthetic survey whose coder misses more in some areas. Also the areas' true shares."""
    rng = np.random.default_rng(seed)
    rates, area = expit(rng.normal([-0.8, -1.2, -1.6, -2], 0.4, (len(AREAS), 4))), rng.integers(len(AREAS), size=size)
    truth = rng.random((size, 4)) < rates[area]
    if single:
        truth &= truth.cumsum(axis=1) == 1
    given = truth ^ (rng.random(truth.shape) < np.where(truth, rng.uniform(*missed, len(AREAS))[area, None], 0.03))
    columns = {"id": range(size), "area": np.take(AREAS, area), "sex": rng.choice(["f", "m"], size)}
    columns |= {"w": rng.lognormal(0, 0.4, size), "text": [" ".join(["so", *np.compress(row, WORDS)]) for row in given]}
    columns |= {
        name: ["|".join(np.compress(row, WORDS)) or "other" for row in codes]
        for name, codes in (("truth", truth), ("given", given))
    }
    return pd.DataFrame(columns), pd.DataFrame(rates, AREAS, WORDS)


def sheet_of(fit, table, size):
    sheet = fit.check_sample(size)
    return sheet.assign(code=table.set_index(table["id"].astype(str))["truth"][sheet["id"]].to_numpy())


def fit_of(table, frame=FRAME, fixed=(), **design):
    model = st.HierarchicalMoU(codebook=frame, fixed=fixed, random="area", embeddings=False, language="en")
    return model.fit(st.Survey(table, "text", "id", "w", **design))


def checked(table, size, **options):
    fit = fit_of(table, **options)
    return fit.with_check(sheet_of(fit, table, size))


def wide(table, column="share"):
    return table.pivot(index="level", columns="label", values=column)


def error_and_coverage(table, truth):
    share, lower, upper = (wide(table, column)[WORDS] for column in ("share", "lower", "upper"))
    return np.sqrt(((share - truth) ** 2).mean(axis=None)), ((lower <= truth) & (truth <= upper)).mean(axis=None)


@pytest.fixture(scope="module")
def case():
    table, rates = simulated(0, 3000)
    return table, rates, checked(table, 300, fixed="sex")


def test_the_model_beats_the_direct_correction_and_the_machine_and_its_intervals_hold(case):
    table, rates, fit = case
    error, coverage = error_and_coverage(fit.small_areas("area", of="mentions"), rates)
    direct = error_and_coverage(fit.shares("area", of="mentions", estimator="direct"), rates)[0]
    machine = error_and_coverage(fit_of(table).small_areas("area", of="mentions"), rates)[0]
    assert error < 0.65 * direct and error < 0.8 * machine and 0.88 < coverage < 1


def nuts(model, name, draws, tune):
    """nutpie on the model's graph as Python runs it, since compiling the graph takes longer than sampling it."""
    mode, start = pytensor.compile.Mode("py", "fast_compile"), model.initial_point()
    outputs, point = join_nonshared_inputs(
        start, [model.logp(), *model.replace_rvs_by_values([model[name]])], model.value_vars
    )
    density = pytensor.function([point], [outputs[0], pytensor.grad(outputs[0], point)], mode=mode)
    value = pytensor.function([point], outputs[1], mode=mode)

    def log_density(point):
        logp, gradient = density(point)
        return float(logp), gradient

    size = sum(each.size for each in start.values())
    target = from_pyfunc(size, lambda: log_density, lambda *_: lambda _: {}, [], [], [])
    found = nutpie.sample(
        target, draws=draws, tune=tune, chains=1, seed=1, progress_bar=False, store_unconstrained=True
    )
    return np.array([value(each) for each in found["sample_stats"]["unconstrained_draw"].values[0]])


@pytest.mark.long
def test_the_approximation_is_close_to_nuts(case):
    fit = case[2]
    draws, table = nuts(fit.small_areas_to_pymc("area"), "shares", 250, 80), fit.small_areas("area", of="mentions")
    mean, sd = (pd.DataFrame(each(axis=0), AREAS, WORDS) for each in (draws.mean, draws.std))
    gaps, ratios = (wide(table)[WORDS] - mean) / sd, wide(table, "se")[WORDS] / sd
    assert np.sqrt((gaps**2).mean(axis=None)) < 0.2 and gaps.abs().max(axis=None) < 0.6
    assert 0.9 < ratios.median(axis=None) < 1.1 and ratios.stack().between(0.7, 1.4).all()


def test_a_census_has_its_own_shares_as_the_target():
    table = simulated(1, 1200, missed=(0, 0))[0].assign(w=1.0, size=1200)
    table["truth"] = table["given"]
    own = table["truth"].str.get_dummies()[WORDS].groupby(table["area"]).mean()
    census, sample = (checked(table, 300, **design).mentions("area") for design in ({"fpc": "size"}, {}))
    assert error_and_coverage(census, own)[0] < 0.01 < 0.02 < error_and_coverage(sample, own)[0]
    assert census["se"].mean() < 0.5 * sample["se"].mean()


def test_what_sets_a_psu_apart_does_not_pass_for_its_areas():
    table, rates = simulated(2, 400, missed=(0, 0))
    repeated = pd.concat([table.assign(psu=range(400))] * 4).assign(id=range(1600))
    clustered, ignored = (
        error_and_coverage(checked(repeated, 400, **design).mentions("area"), rates) for design in ({"psu": "psu"}, {})
    )
    assert clustered[0] < 0.85 * ignored[0] and clustered[1] > ignored[1]


@settings(max_examples=4)
@given(some.integers(0, 10_000), some.sampled_from([10, 60]), some.sampled_from([0, 0.5, 1]), some.booleans())
def test_nets_areas_and_everyone_fit_together(seed, size, missed, single):
    table = simulated(seed, 300, (missed, missed), single)[0]
    fit, sums = checked(table, size, fixed="sex"), {"any": WORDS, "mixed": ["pear", "saw"]}
    tables = [fit.small_areas("area", of="mentions", sums=each) for each in (None, sums)]
    found = pd.concat(tables)
    assert found["share"].between(found["lower"] - TINY, found["upper"] + TINY).all()
    shares, sizes = wide(found), table.groupby("area")["w"].sum()
    for union, parts in {"fruit": WORDS[:2], "any": ["fruit", "plum", "saw"], "mixed": sums["mixed"]}.items():
        assert shares[union].between(shares[parts].max(axis=1) - TINY, shares[parts].sum(axis=1) + TINY).all()
    everyone = pd.concat([fit.shares(of="mentions", sums=each) for each in (None, sums)]).set_index("label")["share"]
    np.testing.assert_allclose(sizes @ shares / sizes.sum(), everyone[shares.columns], atol=TINY)
    if single:
        main = wide(fit.small_areas("area"))
        np.testing.assert_allclose(main[WORDS], shares[WORDS], atol=TINY)
        np.testing.assert_allclose(main.sum(axis=1), 1, atol=TINY)


def test_an_area_has_one_share_in_every_table_and_a_population_table_may_add_areas(case):
    table, _, fit = case
    shares = wide(fit.mentions("area"))
    alone = fit.group_shares({"area": AREAS[3]}, of="mentions").set_index("label")["share"]
    pair = fit.compare({"area": AREAS[3]}, {"area": AREAS[4]}, of="mentions").set_index("label")
    census = table.groupby(["area", "sex"])["w"].sum().reset_index(name="count")
    census = pd.concat([census, census.head(2).assign(area="unsampled")])
    stratified = fit.small_areas("area", census, of="mentions")
    for found in (alone, pair["share_1"], wide(stratified).loc[AREAS[3]]):
        np.testing.assert_allclose(found[shares.columns], shares.loc[AREAS[3]], atol=TINY)
    errors = wide(stratified, "se")
    assert (errors.loc["unsampled"] > errors.loc[AREAS].median()).all() and set(stratified["coded_by"]) == {"corrected"}
    assert set(fit.mentions("sex")["estimator"]) == {"corrected"}


def test_a_net_or_the_order_of_rows_changes_no_code_and_a_later_code_stays_the_machines():
    table = simulated(3, 400)[0]
    sheet = sheet_of(fit_of(table), table, 80)
    plain, netted, reordered = (
        wide(fit_of(rows, frame).with_check(sheet[["id", "code", "chance"]].assign(draw=1)).mentions("area"))[WORDS]
        for rows, frame in ((table, PLAIN), (table, FRAME), (table[::-1], FRAME))
    )
    np.testing.assert_allclose(reordered, netted, atol=TINY)
    np.testing.assert_allclose(plain[WORDS[2:]], netted[WORDS[2:]], atol=1e-3)

    table["truth"] = table["truth"].str.replace(r"\|saw", "", regex=True).replace("saw", "other")
    earlier = sheet_of(fit_of(table, replace(FRAME, entries=FRAME.entries[:3])), table, 80)
    found = fit_of(table).with_check(earlier).mentions("area")
    assert ((found["coded_by"] == "machine") == (found["label"] == "saw")).all()
    machine = wide(fit_of(table).small_areas("area", of="mentions"))
    np.testing.assert_allclose(wide(found)["saw"], machine["saw"], atol=0.02)


def test_the_command_writes_the_corrected_model_for_codes_made_elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = simulated(4, 500)[0]
    table.drop(columns="truth").to_csv("survey.csv", index=False)
    fit = st.MoU().fit(st.Survey(table, "text", "id", "w"), codes="given")
    sheet_of(fit, table, 100).to_csv("check.csv", index=False)
    line = "fit survey.csv --text text --id id --weight w --codes given --random area --checked check.csv --out o"
    assert CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code == 0
    saved, stored = pd.read_csv("o/group_mentions.csv"), st.load("o")
    assert saved[["estimator", "coded_by", "interval"]].drop_duplicates().to_numpy().tolist() == [
        ["model", "corrected", "model"]
    ]
    np.testing.assert_allclose(saved["share"], stored.small_areas("area", of="mentions")["share"], atol=TINY)
    report, public = (path.read_text("utf-8") for path in (tmp_path / "o/report.html", stored.report("p.html", True)))
    assert "Corrected model estimates" in report and "not corrected by" not in report
    counts = stored.codes()[WORDS].astype(int).groupby(table["area"]).sum()
    for word in WORDS:
        everything, shown = (
            re.findall(
                r'<th scope="row"><bdi>(area \d+)</bdi>',
                re.search(f"(?s)<h4><bdi>{word}</bdi>, by.*?(<h4>|$)", page)[0],
            )
            for page in (report, public)
        )
        assert len(everything) == len(AREAS) and (counts.loc[shown, word] >= FEWEST_RESPONDENTS).all()
    assert (counts < FEWEST_RESPONDENTS).any(axis=None) and "<bdi>area " in public
