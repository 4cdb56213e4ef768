from unittest.mock import patch

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.decomposition import LatentDirichletAllocation

from study.features import topics
from study.features.topics import TopicCoherence, TopicModel

PROMPTS = np.array(["a", "b", "c"]).repeat(40)


@pytest.fixture
def counts():
    """Simulated: each essay draws mostly on its own prompt's topic."""
    random = np.random.default_rng(0)
    words = random.dirichlet(np.full(60, 0.1), 3)
    mixtures = [random.dirichlet(0.3 + 4 * (np.arange(3) == at // 40)) for at in range(120)]
    return csr_array(np.array([random.multinomial(80, each @ words) for each in mixtures], float))


def test_run_to_convergence_it_is_scikit_learns_model(counts):
    with patch.object(topics, "PASSES", 300):
        ours = TopicModel.fit(counts, PROMPTS)
    stock = LatentDirichletAllocation(3, max_iter=60, mean_change_tol=1e-4, random_state=0)
    expected = stock.fit_transform(counts[:, ours.columns]).max(axis=1)
    assert ours.shares(counts, 200).max(axis=1) == pytest.approx(expected, abs=0.02)
    assert (
        np.corrcoef(TopicModel.fit(counts, PROMPTS).shares(counts).max(axis=1), expected)[0, 1]
        > 0.9
    )


def test_only_new_prompts_get_the_second_model(counts):
    coherence, rows = TopicCoherence(counts, PROMPTS, np.arange(70)), np.arange(70, 120)
    with_targets, without = coherence.of(rows, True), coherence.of(rows, False)
    assert np.array_equal(with_targets[:10], without[:10])
    assert with_targets[10:].mean() > without[10:].mean()
    assert coherence.of(rows[-2:], False) == pytest.approx(without[-2:], abs=1e-12)


def test_essays_without_words_get_even_shares():
    coherence = TopicCoherence(csr_array((120, 5)), PROMPTS, np.arange(80))
    assert coherence.of(np.array([0, 119]), True) == pytest.approx([1 / 2, 1 / 3])
