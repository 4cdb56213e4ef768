import numpy as np
import pytest

pytest.importorskip("torch", reason="the neural extra is not installed")

from study.scorers.neural.thresholds import best_for_new_prompts

# Five strong features, then twenty weak ones.
RELEVANCE = np.repeat([0.7, 0.15], [5, 20])


def simulated(prompts, weak):
    random, prompt_of = np.random.default_rng(0), np.arange(800) % prompts
    shown, hidden = random.random((2, 800, 1))
    scores = 0.1 + 0.5 * shown[:, 0] + 0.3 * hidden[:, 0]
    if weak == "mark the prompt":
        scores += np.resize([-0.1, 0.1], prompts)[prompt_of]
        # Neighbours look alike, but their mean scores lie on opposite sides.
        hidden = prompt_of[:, None] // 2
    matrix = np.hstack([shown.repeat(5, 1), hidden.repeat(20, 1)]).astype(np.float32)
    return matrix, RELEVANCE, scores, prompt_of.astype(str)


@pytest.mark.parametrize(
    ("prompts", "weak", "expected"),
    [(4, "mark the prompt", 0.6), (4, "carry the score", 0.1), (1, "carry the score", 0.1)],
)
def test_weak_features_are_kept_only_if_they_serve_a_new_prompt(prompts, weak, expected):
    assert best_for_new_prompts([0.1, 0.3, 0.6], *simulated(prompts, weak)) == expected
