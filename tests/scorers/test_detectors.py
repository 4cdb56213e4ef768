import numpy as np
import pytest

from study.features.readings import Reading
from study.scorers.blend import descent, detectors
from study.scorers.blend.constants import BLEND
from study.scorers.blend.folds import stratified_folds


def simulated(n, seed):
    """Random pieces. A point is earned for each of two ideas that appears anywhere."""
    rng, ideas = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(2, 24))
    present, readings = rng.random((n, 2)) < 0.5, []
    for has in present:
        pieces = np.vstack([rng.normal(size=(rng.integers(2, 30), 24)), ideas[has]])
        pieces = rng.permutation(pieces) + rng.normal(0, 0.3, pieces.shape)
        readings.append(Reading((20 * pieces).astype(np.int8), None))
    return readings, present.sum(axis=1, dtype=float)


def test_training_is_torchs_adamw_on_the_same_network():
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(1)
    readings, scores = simulated(40, 1)
    pieces, starts = detectors.PrincipalComponents.of(readings).apply(readings)
    targets, weights = detectors._cuts_passed(scores), rng.uniform(1, 2, 40).astype(np.float32)
    ours, batches = detectors._untrained(24, targets, rng), rng.integers(0, 40, (20, 8))
    patterns, output, cuts = theirs = [torch.tensor(each, requires_grad=True) for each in ours]

    def logits(row):
        best = (torch.tensor(pieces[starts[row] : starts[row + 1]]) @ patterns.T).amax(dim=0)
        excess = best + output[0] - BLEND.typical_match
        return (output[1] + output[2:]) @ (excess / (1 + excess**2).sqrt()) + cuts

    speeds, decays = [1, 1, BLEND.cut_speed], [BLEND.pattern_decay, BLEND.output_decay, 0]
    groups = [{"params": [p], "weight_decay": d} for p, d in zip(theirs, decays, strict=True)]
    optimiser = torch.optim.AdamW(groups, betas=BLEND.adam[:2])
    for step, batch in enumerate(batches, 1):
        for group, speed in zip(optimiser.param_groups, speeds, strict=True):
            group["lr"] = speed * BLEND.peak_rate * min(step / 4, (21 - step) / 16)
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            torch.stack([logits(row) for row in batch]),
            torch.tensor(targets[batch]),
            torch.tensor(weights[batch, None]),
            reduction="sum",
        ).backward()
        optimiser.step()

    descent.descend(pieces, starts, targets, weights, batches, ours, BLEND)
    for mine, reference in zip(ours, theirs, strict=True):
        assert mine == pytest.approx(reference.detach().numpy(), abs=1e-4)
    expected = [logits(row).sigmoid().mean().item() for row in range(40)]
    assert descent.share_passed(pieces, starts, np.arange(40), ours, BLEND) == pytest.approx(
        expected, abs=1e-4
    )


def test_ideas_are_found_wherever_they_stand_and_on_any_scale():
    (readings, scores), (new, truth) = simulated(400, 2), simulated(200, 3)
    fitted, _ = detectors.Detectors.fit(
        readings, 10 + 5 * scores, np.ones(400), stratified_folds(scores), 0
    )
    assert np.mean(np.rint((fitted.predict(new) - 10) / 5) == truth) > 0.9


def test_a_fold_is_predicted_without_its_own_scores():
    readings, scores = simulated(100, 4)
    folds, changed = stratified_folds(scores), scores.copy()
    changed[folds[0]] = 2 - scores[folds[0]]
    before, after = (
        detectors.Detectors.fit(readings, each, np.ones(100), folds, 0)[1]
        for each in (scores, changed)
    )
    assert before[folds[0]].tolist() == after[folds[0]].tolist()
    assert before[folds[1]] != pytest.approx(after[folds[1]])


@pytest.mark.parametrize("points", [[0, 1], [0, 1, 3], [1, 1.5, 2, 2.5], range(61)])
def test_the_share_of_cuts_passed_is_the_place_on_the_scale(points):
    scores = np.array(points, float)
    places = (scores - scores.min()) / np.ptp(scores)
    assert detectors._cuts_passed(scores).mean(axis=1) == pytest.approx(places, abs=1e-6)
