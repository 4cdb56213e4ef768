import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.linear_model import Ridge

import study
from study.scorers.transfer import levels, ranking
from study.scorers.transfer.novelty import novelty


def test_the_pooled_model_is_scikit_learns_ridge_with_the_scores_spread():
    rng = np.random.default_rng(0)
    features = rng.random((200, 6))
    scores = features[:, 0] + rng.normal(size=200)
    standard = (features - features.mean(axis=0)) / features.std(axis=0)
    theirs = Ridge(ranking.PENALTY).fit(standard, scores).predict(standard)
    expected = scores.mean() + (theirs - theirs.mean()) * scores.std() / theirs.std()
    assert ranking.Linear.fit(features, scores).predict(features) == pytest.approx(expected)


def test_an_essay_has_no_say_in_the_opinion_of_itself():
    rng = np.random.default_rng(1)
    words, merits = csr_array((rng.random((30, 50)) < 0.2).astype(np.float32)), rng.normal(size=30)
    raised = merits + 5 * (np.arange(30) == 0)
    before, after = (
        ranking.Peers(np.arange(30), None, each).opinions(words) for each in (merits, raised)
    )
    assert after[0] == pytest.approx(before[0])
    assert (after[1:, 1] > before[1:, 1] + 1e-9).any()


def test_the_process_is_scikit_learns_with_a_vague_mean():
    rng = np.random.default_rng(2)
    known, observed = rng.normal(size=(2, 9))
    kernel = ConstantKernel(1e6) + 3 * levels.REACH**2 * RBF(levels.REACH * known.std())
    theirs = GaussianProcessRegressor(kernel, alpha=1, optimizer=None).fit(known[:, None], observed)
    ours, _ = levels._process(known, observed, 0.7, 3)
    assert ours == pytest.approx(theirs.predict([[0.7]])[0], abs=1e-5)


def test_a_trend_among_the_prompts_is_followed_only_for_a_familiar_one():
    lengths = np.linspace(5, 6, 10)
    descriptions = np.column_stack([lengths, np.zeros(10), np.ones(10)])
    source = levels.Levels(descriptions, 0.3 + 0.4 * (lengths - 5), np.full(10, 0.2))
    new = np.array([5.9, 0, 1])
    assert source.estimate(new, 0) == pytest.approx((0.66, 0.2), abs=0.01)
    assert source.estimate(new, 1) == pytest.approx((0.5, 0.2))


def test_a_small_prompt_is_not_novel_by_chance_but_a_shifted_one_is():
    rng = np.random.default_rng(3)
    centres = rng.normal(size=(12, 500, 100)).mean(axis=1)
    few = rng.normal(size=(12, 100))
    assert (novelty(centres, few), novelty(centres, few + 1)) == (0, 1)


@pytest.mark.usefixtures("parser")
def test_it_scores_new_prompts_and_never_reads_their_scores(shop):
    def run(frame, out):
        shop.save(frame)
        sampling = {"s": {"scheme": "leave_prompts_out"}}
        return shop.run(out, sampling=sampling, scorers={"transfer": {"model": "transfer"}})

    frame = shop.answers(["a", "b", "c", "d"], 30, seed=4)
    first = run(frame, "first")
    assert first.results.qwk.min() > 0.6
    assert set(first.results.scaling) == {"per_prompt"}
    second = run(frame.assign(H1=frame.H1.where(frame.Item != "a", 3 - frame.H1)), "second")
    before, after = (
        each.predictions.query("prompt == 'quiz/a'").predicted.tolist() for each in (first, second)
    )
    assert before == after


@pytest.mark.usefixtures("parser")
def test_on_a_training_prompt_an_essay_is_scored_alone(shop):
    frame = shop.answers(["a"], 80, seed=5)
    model = study.scorer("transfer").fit(frame.Answer[:60], frame.H1[:60])
    together = model.predict(frame.Answer[60:])
    assert model.predict(frame.Answer[-1:]) == pytest.approx(together[-1:])
    assert np.corrcoef(together, frame.H1[60:])[0, 1] > 0.7
