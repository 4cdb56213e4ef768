"""Against results from R and SAS on published data sets, which may not be redistributed."""

import json
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import study

SAS = ["sas_growth", "sas_random_coefficients", "sas_split_plot"]
CASES = [
    "cake",
    "chem97_large",
    "dyestuff",
    "dyestuff2_singular",
    "empty_cell_3x3",
    "exam",
    "ham",
    "moore_fixed",
    "orthodont",
    "paper_sim_1",
    "paper_sim_2",
    "paper_sim_boundary",
    "pastes_nested",
    "penicillin_crossed",
    "sleepstudy_correlated",
    "sleepstudy_missing",
    "sleepstudy_uncorrelated",
    *SAS,
]
OURS = {"se": "std_error", "lower": "conf_low", "upper": "conf_high", "t": "statistic"}


@pytest.fixture(scope="module")
def checker(shared):
    return runpy.run_path(shared / "bench/check_mixed.py")


@pytest.fixture
def fit(shared, checker):
    def fit(name, **options):
        frame, expected = checker["read_case"](shared / "reference/mixed" / name)
        return study.lmer(expected["formula"], frame, **options), expected

    return fit


@pytest.mark.parametrize("name", CASES)
def test_fit_and_type3_tests(shared, checker, name):
    assert list(checker["faults"](shared / "reference/mixed" / name)) == []


@pytest.mark.parametrize("name", CASES)
def test_maximum_likelihood(fit, name):
    model, case = fit(name, reml=False)
    expected = case["ml"]
    ours = [model.log_likelihood, model.aic, model.bic, model.n_parameters]
    theirs = [expected[key] for key in ("loglik", "aic", "bic", "n_parameters")]
    assert ours == pytest.approx(theirs, abs=1e-5)
    if "variances" in expected:
        variances = sorted(row["variance"] for row in expected["variances"])
        assert_allclose(sorted(model.variances().variance), variances, rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("name", CASES)
def test_names_correlations_and_marginal_means(fit, name):
    model, case = fit(name)
    assert list(model.coefficients().term) == [row["name"] for row in case["fixed_effects"]]
    assert model.dropped_columns == case["dropped_columns"]
    assert model.n_dropped == case["n_rows"] - case["n_used"]
    correlations = [row["correlation"] for row in case["correlations"]]
    assert_allclose(model.correlations().correlation.tolist(), correlations, atol=1e-5)
    for each in case["marginal"]:
        factor, by, trend = each["factor"], each["by"], each["trend"]
        means = model.emtrends(factor, trend, by) if trend else model.emmeans(factor, by)
        pairs = model.pairs(factor, by, trend=trend).rename(columns={"p_value": "p_tukey"})
        assert list(means[factor]) == [row[factor] for row in each["estimates"]]
        for table, rows in ((means, each["estimates"]), (pairs, each["pairwise"])):
            for key in rows[0].keys() - {factor, by, "contrast"}:
                expected = np.array([row[key] for row in rows], dtype=float)
                # Beside a missing value, emmeans 1.8.4 rounds the df that it gives to ptukey.
                rounded = key == "p_tukey" and np.isnan(expected).any()
                tolerances = 6e-3 if rounded else 1e-4, 1e-6 if key == "p_tukey" else 1e-9
                assert_allclose(table[OURS.get(key, key)], expected, *tolerances, err_msg=key)


def as_printed(value, printed):
    return round(value, len(json.dumps(printed).partition(".")[2])) == printed


@pytest.mark.parametrize("name", SAS)
def test_values_that_sas_prints(fit, name):
    model, case = fit(name)
    printed = case["sas_printed"]
    model = model.refit(reml=printed["method"] == "REML")
    ours = sorted([*model.variances().variance, *model.correlations().covariance])
    for value, theirs in zip(ours, sorted(printed["covariance_parameters"].values()), strict=True):
        assert as_printed(value, theirs)
    tests = model.anova(df="containment").set_index("term")
    for row in printed["type3"]:
        assert round(tests.statistic[row["term"]], 2) == row["F"]
        if printed["df_method"] == "containment":
            assert tests.den_df[row["term"]] == row["den_df"]
            assert round(tests.p_value[row["term"]], 4) == row["p"]
            assert model.reml_criterion == pytest.approx(printed["minus_2_loglik"], abs=1e-6)


def test_containment_gives_the_df_that_the_paper_prints(fit):
    tests = fit("paper_sim_1")[0].anova(df="containment")
    assert list(tests.den_df) == [1152, 1152, 347, 1152, 1152, 1152]
