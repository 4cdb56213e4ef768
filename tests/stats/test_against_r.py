"""Against the results that analysis/cross_check.R stored for its simulated data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import study
from study.stats import friedman, rank_correlation

FOLDER = Path(__file__).with_name("from_r")
R = json.loads((FOLDER / "results.json").read_text())
DATA = pd.read_csv(FOLDER / "data.csv")


@pytest.fixture(scope="module")
def model():
    return study.lmer("y ~ a * log(size) + a * b + x + (1 + x | g) + (1 | h)", DATA)


def assert_same(table, expected):
    for name, values in expected.items():
        if name in ("term", "group", "level"):
            assert list(table[name]) == np.atleast_1d(values).tolist()
        else:
            tolerance = 2e-3 if name == "p_value" else 1e-4
            assert_allclose(table[name], values, rtol=tolerance, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("case", R["models"], ids=lambda case: case["formula"])
def test_formula(case):
    model = study.lmer(case["formula"], DATA)
    assert model.converged
    assert model.n_used == case["n_used"]
    assert model.reml_criterion == pytest.approx(case["reml_criterion"], abs=1e-5)
    assert model.aic == pytest.approx(case["aic"], abs=1e-5)
    assert_allclose(sorted(model.variances().variance), case["variances"], rtol=1e-4, atol=1e-10)
    assert_same(model.coefficients(), case["coefficients"])
    assert_same(model.anova(), case["type3"])
    # For Type 2 alone, lmerTest takes poly() for a factor, so that its interaction contains `b`.
    if "poly(x, 2) * b" not in case["formula"]:
        assert_same(model.anova(type=2), case["type2"])
    assert_same(model.anova(df="kenward_roger"), case["kenward_roger"])
    ml = study.lmer(case["formula"], DATA, reml=False)
    assert ml.bic == pytest.approx(case["ml_bic"], abs=1e-5)
    assert_same(ml.anova(), case["ml"])


MARGINAL = {
    "means": lambda m: m.emmeans("a"),
    "means_at": lambda m: m.emmeans("a", by="b", at={"size": 800}),
    "means_kenward_roger": lambda m: m.emmeans("a", df="kenward_roger"),
    "coefficients_kenward_roger": lambda m: m.coefficients(df="kenward_roger"),
    "tukey": lambda m: m.pairs("a", by="b"),
    "holm": lambda m: m.pairs("a", adjust="holm"),
    "custom": lambda m: m.contrast({"first": {"a1": 1, "a2": -0.5, "a3": -0.5}}, "a"),
    "trends": lambda m: m.emtrends("a", "log(size)"),
    "trend_pairs": lambda m: m.pairs("a", trend="log(size)"),
    "joint": lambda m: m.test(np.eye(len(m.coefficients()))[1:4]),
}


@pytest.mark.parametrize("name", MARGINAL)
def test_estimates(model, name):
    assert_same(MARGINAL[name](model), R[name])


def test_slope_per_doubling_and_per_unit(model):
    slopes = np.array(R["trends"]["estimate"])
    assert_allclose(model.emtrends("a", "size", per="doubling").estimate, slopes * np.log(2), 1e-4)
    assert_allclose(model.emtrends("a", "size").estimate, slopes / DATA["size"].mean(), 1e-4)


def test_random_effects(model):
    table = model.random_effects().sort_values(["group", "term", "level"])
    assert_same(table, R["random_effects"])


def test_predictions_and_residuals(model):
    assert_allclose(model.predict(pd.DataFrame(R["new"])).estimate, R["predictions"], rtol=1e-6)
    assert_allclose(model.residuals().residual[:20], R["residuals"], atol=1e-5)
    assert_allclose(model.predict().estimate, model.residuals().fitted)


def test_likelihood_ratio(model):
    table = model.compare(study.lmer("y ~ a + log(size) + b + x + (1 | g) + (1 | h)", DATA))
    expected = R["likelihood_ratio"]
    assert_allclose(table.aic, expected["aic"], rtol=1e-7)
    assert_allclose(
        table.loc[1, ["statistic", "df"]].tolist(), [expected["statistic"], expected["df"]], 1e-6
    )


@pytest.mark.parametrize("reference", ["last", {"a": "a3", "b": "last"}])
def test_reference_levels(reference):
    model = study.lmer("y ~ a * b + (1 | g)", DATA, reference=reference)
    assert_same(model.coefficients(), R["last_reference"])


def test_nested_fixed_terms():
    model = study.lmer("y ~ a / b + (1 | g)", DATA)
    assert_same(model.coefficients(), R["nested"]["coefficients"])
    assert model.anova().statistic[0] == pytest.approx(R["nested"]["statistic"], rel=1e-5)


def test_tests_at_the_covariate_mean_are_those_of_the_centred_model():
    model = study.lmer("y ~ a * b * x + (1 | g)", DATA)
    assert_same(model.anova(covariates="mean"), R["at_mean"])


@pytest.mark.parametrize("reml", [True, False])
def test_model_without_random_terms(reml):
    model, expected = study.lmer("y ~ a * b + x", DATA, reml=reml), R["plain"]
    assert model.aic == pytest.approx(expected["aic"])
    assert model.r_squared()["marginal"] == pytest.approx(expected["r_squared"])
    predicted = model.predict(pd.DataFrame(R["new"]))[["estimate", "pred_low", "pred_high"]]
    assert_allclose(predicted, pd.DataFrame(expected["intervals"]))


def test_ranks():
    for row in rank_correlation(R["ranks"]["x"], R["ranks"]["y"]).to_dict("records"):
        assert row["exact"]
        assert_same(row, R["ranks"][row["method"]])
    expected = dict(R["friedman"])
    assert_same(friedman(expected.pop("table")), expected)
