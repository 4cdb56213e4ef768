import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import zscore
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

import study
from study.scorers.transfer import levels, linear, peers
from study.scorers.transfer.constants import TRANSFER
from study.scorers.transfer.language import LanguageModel
from study.scorers.transfer.novelty import novelty_of

NO_LANGUAGE = np.empty((0, 0))


@pytest.mark.parametrize("n", [12, 90])
def test_the_language_model_is_scikit_learns_ridge_within_prompts(n):
    """With fewer essays than dimensions, and with more."""
    rng, groups = np.random.default_rng(n), np.arange(n) % 2
    vectors = rng.normal(size=(n, 20)) + 5 * groups[:, None]
    scores = vectors[:, 0] + rng.normal(size=n)
    model, held_out = LanguageModel.fit(vectors, scores, rng.uniform(9, 99, n), groups)

    centred, z_scores = vectors.copy(), scores.copy()
    for at in (groups == 0, groups == 1):
        centred[at] -= vectors[at].mean(axis=0)
        z_scores[at] = zscore(scores[at])
    design = centred / centred.std(axis=0)
    ridge = Ridge(TRANSFER.language_penalty * 20, fit_intercept=False)
    left_out = cross_val_predict(ridge, design, z_scores, cv=n)
    expected = ridge.fit(design, z_scores).predict(design)
    assert model.columns(centred)[:, 0] == pytest.approx(expected, abs=1e-5)
    pull = (model.columns(vectors) - held_out)[:, 0]
    assert pull == pytest.approx(expected - left_out, abs=1e-5)


def test_on_a_novel_prompt_the_slope_on_position_is_the_sources():
    positions = np.linspace(-0.2, 0.2, 20)
    profiles = [levels.PromptProfile(5, each, 0, 1, 0) for each in positions]
    new = levels.PromptProfile(5, 0.1, 0, 1, 0)
    for slope in (0, 0.6, 2.2):
        source = levels.Levels(profiles, 0.5 + slope * positions, np.full(20, 0.2))
        assert source.estimate(new, 1)[0] == pytest.approx(0.5 + 0.1 * slope, abs=0.015)


@pytest.mark.usefixtures("parser")
def test_under_another_scale_length_weighs_as_the_design_says(shop, tiny_encoder):
    shop.save(shop.answers(["a", "b", "c"], 30, seed=8), "source.csv")
    shop.save(target := shop.answers(["u"], 40, seed=9), "target.csv")
    wider = shop.corpus("target.csv", scale={"min": 0, "max": 5})
    run = shop.run(
        corpora={"source": shop.corpus("source.csv"), "target": wider},
        sampling={"s": {"scheme": "cross_dataset", "train_on": "source"}},
        scorers={
            "t": {"model": "transfer", "encoder": tiny_encoder, "vary": {"length_weight": [0, 1]}}
        },
    )
    words = target.set_index("Id").Answer.str.split().str.len()
    none, only = (
        each.set_index("id").predicted.corr(words, method="spearman")
        for _, each in run.predictions.groupby("length_weight")
    )
    assert only > 0.99 > none


def test_the_pooled_model_is_scikit_learns_ridge_with_the_scores_spread():
    rng = np.random.default_rng(0)
    features = rng.random((200, 6))
    scores = features[:, 0] + rng.normal(size=200)
    standard = (features - features.mean(axis=0)) / features.std(axis=0)
    theirs = Ridge(TRANSFER.penalty_per_essay * 200).fit(standard, scores).predict(standard)
    expected = scores.mean() + (theirs - theirs.mean()) * scores.std() / theirs.std()
    assert linear.PooledRidge.fit(features, scores).predict(features) == pytest.approx(expected)


def test_an_essay_is_not_its_own_neighbour():
    rng = np.random.default_rng(1)
    words, z_scores = (
        csr_array((rng.random((30, 50)) < 0.2).astype(np.float32)),
        rng.normal(size=30),
    )
    raised = z_scores + 5 * (np.arange(30) == 0)
    before, after = (peers.neighbour_scores(words, each) for each in (z_scores, raised))
    assert after[0] == pytest.approx(before[0])
    assert (after[1:, 1] > before[1:, 1] + 1e-9).any()


def test_coverage_counts_the_terms_that_others_use():
    present = np.zeros((202, 3), np.float32)
    present[:100, 0] = present[:5, 1] = present[0, 2] = 1  # Common, rare, and one essay's own.
    present[200] = 1
    counts = peers.coverage(csr_array(present), n_peers=200)[:, :6] ** 2
    assert counts[0] == pytest.approx([1, 1, 1, 2, 2, 3])
    assert counts[200] == pytest.approx([1, 1, 1, 2, 3, 3])  # An outsider shares that third term.
    assert not counts[201].any()


def test_the_process_is_scikit_learns_with_a_vague_mean():
    rng = np.random.default_rng(2)
    known, observed = rng.normal(size=(2, 9))
    kernel = ConstantKernel(1e6) + 3 * TRANSFER.length_scale**2 * RBF(
        TRANSFER.length_scale * known.std()
    )
    theirs = GaussianProcessRegressor(kernel, alpha=1, optimizer=None).fit(known[:, None], observed)
    ours, _ = levels._process(3 * levels._kernel(np.append(known, 0.7)), observed)
    assert ours == pytest.approx(theirs.predict([[0.7]])[0], abs=1e-5)


def test_a_trend_among_the_prompts_is_followed_only_for_a_familiar_one():
    lengths = np.linspace(5, 6, 10)
    profiles = [levels.PromptProfile(length, 0, 0, 1, 0.1) for length in lengths]
    source = levels.Levels(profiles, 0.3 + 0.4 * (lengths - 5), np.full(10, 0.2))
    new = levels.PromptProfile(5.9, 0, 0, 1, 0.1)
    assert source.estimate(new, 0) == pytest.approx((0.66, 0.2 * TRANSFER.stretch), abs=0.01)
    assert source.estimate(new, 1) == pytest.approx((0.5, 0.2 * TRANSFER.stretch))


def test_a_coarser_scale_gets_the_spread_that_merging_scores_gives():
    quality = np.random.default_rng(5).beta(4, 4, 100_000)
    fine, coarse = (np.floor(quality * (steps + 1)) / steps for steps in (29, 5))
    lengths = np.full(50, 300)
    source = levels.Levels(
        [levels.profile_of(lengths, 29, NO_LANGUAGE)], fine.mean()[None], fine.std()[None]
    )
    _, sd = source.estimate(levels.profile_of(lengths, 5, NO_LANGUAGE), 0)
    assert sd / TRANSFER.stretch == pytest.approx(coarse.std(), rel=0.05)


def test_essays_bunched_near_the_longest_stand_high():
    lengths = np.random.default_rng(6).gamma(4, 40, 500)
    assert (
        levels.profile_of(1000 - lengths, 5, NO_LANGUAGE).position
        > 0
        > levels.profile_of(lengths, 5, NO_LANGUAGE).position
    )


@pytest.fixture(params=["with an encoder", "light"])
def transfer(request, parser):
    encoder = None if request.param == "light" else request.getfixturevalue("tiny_encoder")
    return {"model": "transfer", "encoder": encoder}


def test_blank_and_runaway_essays_move_no_other_score(shop, transfer):
    shop.save(shop.answers(["a", "b", "c"], 40, seed=6), "source.csv")

    def predicted(target, out):
        shop.save(target, "target.csv")
        run = shop.run(
            out,
            corpora={name: shop.corpus(f"{name}.csv") for name in ("source", "target")},
            sampling={"s": {"scheme": "cross_dataset", "train_on": "source"}},
            scorers={"transfer": transfer},
        )
        return run.predictions.set_index("id").predicted

    target = shop.answers(["u"], 46, seed=7)
    target["Answer"] = (target.Answer + " ") * 3 + "That is all that I have to say about it."
    target.loc[:5, "Answer"] = [*["", "?", "no idea"], "", "", "So it goes on and on. " * 200]
    clean, everyone = predicted(target[6:], "clean"), predicted(target, "all")
    assert everyone[clean.index].tolist() == pytest.approx(clean.tolist(), abs=0.02)
    assert everyone[target.Id[:5]].max() < clean.quantile(0.1)


def test_a_small_prompt_is_not_novel_by_chance_but_a_shifted_one_is():
    rng = np.random.default_rng(3)
    centres = rng.normal(size=(12, 500, 100)).mean(axis=1)
    few = rng.normal(size=(12, 100))
    assert (novelty_of(centres, few), novelty_of(centres, few + 1)) == (0, 1)


def test_it_scores_new_prompts_and_never_reads_their_scores(shop, transfer):
    def run(frame, out):
        shop.save(frame)
        sampling = {"s": {"scheme": "leave_prompts_out"}}
        return shop.run(out, sampling=sampling, scorers={"transfer": transfer})

    frame = shop.answers(["a", "b", "c", "d"], 30, seed=4)
    first = run(frame, "first")
    assert first.results.qwk.min() > 0.6
    assert set(first.results.scaling) == {"per_prompt"}
    second = run(frame.assign(H1=frame.H1.where(frame.Item != "a", 3 - frame.H1)), "second")
    before, after = (
        each.predictions.query("prompt == 'quiz/a'").predicted.tolist() for each in (first, second)
    )
    assert before == after


def test_on_a_training_prompt_an_essay_is_scored_alone(shop, transfer):
    frame = shop.answers(["a"], 80, seed=5)
    model = study.scorer(**transfer).fit(frame.Answer[:60], frame.H1[:60])
    together = model.predict(frame.Answer[60:])
    assert model.predict(frame.Answer[-1:]) == pytest.approx(together[-1:])
    assert np.corrcoef(together, frame.H1[60:])[0, 1] > 0.7
