from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cosine

from study.metrics.agreement import pearson

torch = pytest.importorskip("torch", reason="the neural extra is not installed")

from study.scorers.neural.losses import masked_mse, trait_similarity  # noqa: E402


def test_masked_mse_counts_a_zero_and_leaves_out_absent_scores():
    predicted = torch.tensor([[0.5, 0.9], [0.5, 0.5]], requires_grad=True)
    loss = masked_mse(predicted, torch.tensor([[0, np.nan], [0.5, 1]]))
    loss.backward()
    assert loss.item() == pytest.approx(0.5 / 3)
    assert predicted.grad[0, 1] == 0


@pytest.mark.parametrize("seed", range(20))
def test_trait_similarity_is_the_pairwise_definition(seed):
    random = np.random.default_rng(seed)
    essays = random.integers(1, 17)
    gold = (random.integers(0, 4, (essays, 1)) + random.integers(0, 3, (essays, 6))) / 5
    gold[random.random(gold.shape) < 0.3] = np.nan
    gold[:, 4], gold[:, 5] = 0.6, np.nan
    predicted = torch.tensor(random.random(gold.shape), requires_grad=True)

    distances = []
    for pair in map(list, combinations(range(1, 6), 2)):
        both = ~np.isnan(gold[:, pair]).any(axis=1)
        if pearson(*gold[both][:, pair].T) >= 0.613:
            distances.append(cosine(*predicted.detach().numpy()[both][:, pair].T))
    loss = trait_similarity(predicted, torch.tensor(gold).float(), 0.613)
    loss.backward()
    assert loss.item() == pytest.approx(np.mean(distances) if distances else 0)
    assert predicted.grad.isfinite().all()
