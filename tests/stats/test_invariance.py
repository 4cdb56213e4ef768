"""What must not change a test: the order of rows, levels and terms, the coding and the units."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import study

FORMULA = "y ~ a * b + a * x + (1 + x | g) + (1 | h)"


def f_values(model, **options):
    table = model.anova(**options)
    ordered = table.assign(term=[":".join(sorted(t.split(":"))) for t in table.term])
    return ordered.sort_values("term")[["num_df", "statistic"]].to_numpy()


@pytest.fixture(params=range(6))
def frame(request, simulated):
    """Every second one has an empty cell."""
    frame = simulated(request.param)
    return frame[(frame.a != "a0") | (frame.b != "b0")] if request.param % 2 else frame


@pytest.mark.parametrize("options", [{}, {"df": "kenward_roger"}, {"type": 2}], ids=str)
def test_f_is_unchanged_by_row_order_level_order_and_coding(frame, options):
    rng = np.random.default_rng(len(frame))
    expected = f_values(study.lmer(FORMULA, frame), **options)
    relevelled = {c: pd.Categorical(frame[c], rng.permutation(frame[c].unique())) for c in "abgh"}
    for model in (
        study.lmer(FORMULA, frame.sample(frac=1, random_state=1)),
        study.lmer(FORMULA, frame.assign(**relevelled)),
        study.lmer(FORMULA, frame, reference="last"),
        study.lmer(FORMULA, frame, reference={"a": "a1"}),
        study.lmer("y ~ (1 | h) + x * a + b * a + (x | g)", frame),
    ):
        assert_allclose(f_values(model, **options), expected, rtol=1e-4)


def test_f_is_unchanged_by_units(frame):
    expected = f_values(study.lmer(FORMULA, frame))
    for x_unit, y_unit in ((1e8, 1e-6), (1e-8, 1e9)):
        scaled = frame.assign(x=frame.x * x_unit, y=(frame.y + 1e5) * y_unit)
        assert_allclose(f_values(study.lmer(FORMULA, scaled)), expected, rtol=1e-4)


def test_f_equals_that_of_sum_coding_when_no_cell_is_empty(simulated):
    import statsmodels.formula.api as smf
    from statsmodels.stats.anova import anova_lm

    frame = simulated(1)
    theirs = anova_lm(smf.ols("y ~ C(a, Sum) * C(b, Sum) * x", frame).fit(), typ=3).F
    theirs.index = theirs.index.str.replace(r"C\((.), Sum\)", r"\1", regex=True)
    ours = study.lmer("y ~ a * b * x", frame).anova()
    assert_allclose(ours.statistic, theirs[ours.term], rtol=1e-8)


def test_a_covariate_far_from_zero_moves_only_the_tests_at_zero(simulated):
    frame = simulated(2)
    near, far = (study.lmer(FORMULA, frame.assign(x=frame.x + shift)) for shift in (0, 2e4))
    assert far.reml_criterion == pytest.approx(near.reml_criterion, abs=1e-6)
    assert_allclose(f_values(far, covariates="mean"), f_values(near, covariates="mean"), rtol=1e-4)
    assert list(far.anova().num_df) == list(near.anova().num_df)
