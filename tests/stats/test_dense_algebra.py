"""The level-by-level algebra against the textbook formulas with N × N matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

import study
from study.stats import elimination
from study.stats.random_design import repeated

STRUCTURES = {
    "one factor": "(1 + x | g)",
    "crossed": "(1 + x | g) + (1 + x | h)",
    "three factors": "(1 | g) + (1 | h) + (1 | g:a)",
    "nested": "(1 + x | g) + (1 + x || g:a) + (1 | g:a:b)",
}


@pytest.fixture(params=STRUCTURES)
def model(request, simulated, monkeypatch):
    if request.param == "nested":  # Small data take the sparse path that large data would.
        monkeypatch.setattr(elimination, "_DENSE_EFFECTS", 0)
        monkeypatch.setattr(elimination, "_DENSE_OPERATIONS", 0)
    frame = simulated(3, rows=300, n_g=24)
    model = study.lmer(f"y ~ a + x + size + {STRUCTURES[request.param]}", frame)
    assert bool(model.likelihood.system.projection.parts) == (request.param == "nested")
    return model


def dense_parts(model, gamma):
    design = model.random
    z = np.hstack([grouping.matrix().toarray() for grouping in design.groupings])
    prior = repeated([gamma[span, span] for span in design.spans], design.groupings).toarray()
    return model.fixed.q @ model.fixed.r, z, prior


def dense_criterion(model, gamma):
    x, z, prior = dense_parts(model, gamma)
    inverse = np.linalg.inv(np.eye(len(x)) + z @ prior @ z.T)
    information, y, df = x.T @ inverse @ x, model.likelihood.y, len(x) - x.shape[1]
    residual = y - x @ np.linalg.solve(information, x.T @ inverse @ y)
    determinants = np.linalg.slogdet(information)[1] - np.linalg.slogdet(inverse)[1]
    return determinants + df * (1 + np.log(2 * np.pi * residual @ inverse @ residual / df))


def test_criterion_and_its_derivatives(model):
    directions = model.random.directions
    gamma = model.point.gamma + 0.3 * np.eye(model.random.width)
    point = model.likelihood.at(gamma)
    assert point.criterion == pytest.approx(dense_criterion(model, gamma), abs=1e-8)
    for index, direction in enumerate(directions):
        up, down = (model.likelihood.at(gamma + step * direction) for step in (1e-5, -1e-5))
        assert point.gradient[index] == pytest.approx(
            (up.criterion - down.criterion) / 2e-5, abs=1e-5
        )
        assert_allclose(point.hessian[index], (up.gradient - down.gradient) / 2e-5, 1e-5, 1e-5)


def test_prediction_errors_for_known_and_new_groups(model):
    x, z, prior = dense_parts(model, model.point.gamma)
    values, vectors = np.linalg.eigh(prior)
    both = np.hstack([x, z @ (vectors * np.sqrt(values.clip(0)))])
    penalty = linalg.block_diag(np.zeros((x.shape[1],) * 2), np.eye(len(prior)))
    covariance = np.linalg.inv(both.T @ both + penalty)  # Henderson's equations
    known = model.predict()
    assert_allclose(known.estimate, both @ covariance @ both.T @ model.likelihood.y, atol=1e-8)
    assert_allclose(known.std_error**2, model.point.variance * np.diag(both @ covariance @ both.T))
    spread = x @ model.vcov().to_numpy() @ x.T + model.point.variance * z @ prior @ z.T
    assert_allclose(model.predict(random=False).std_error ** 2, np.diag(spread))


def test_containment_leaves_the_rows_less_the_joint_rank(model):
    x, z, _ = dense_parts(model, model.point.gamma)
    expected = len(x) - np.linalg.matrix_rank(np.hstack([x, z]))
    assert model.anova(df="containment").set_index("term").den_df["size"] == expected
