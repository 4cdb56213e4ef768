import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel

import study
from study.errors import StudyError
from study.features.ngrams import Symbols
from study.scorers.blend import folds, ridge, scorer
from study.scorers.blend.constants import BLEND


def blend(**settings):
    return study.scorer("blend", **{"encoder": None} | settings)


@pytest.fixture
def answers(shop):
    frame = shop.answers(["a"], 260, seed=3)
    return frame[:60], frame[60:]


@pytest.mark.parametrize("ordered", [True, False])
def test_pairs_are_those_that_scikit_learn_counts(ordered):
    rng = np.random.default_rng(0)
    texts = [rng.integers(0, 300, n).tolist() for n in (0, 1, 2, 40, 9000, 9000)]
    key = tuple if ordered else lambda pair: tuple(sorted(pair))

    def pairs(text):
        return [key((a, b)) for at, a in enumerate(text) for b in text[at + 1 : at + 5]]

    theirs = CountVectorizer(analyzer=pairs, binary=True).fit_transform(texts)
    ours = Symbols(texts).pairs(4, ordered).matrix()
    assert np.array_equal((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray())


def test_the_regression_is_scikit_learns_kernel_ridge():
    rng = np.random.default_rng(1)
    present = (rng.random((90, 40)) < 0.3).astype(np.float32)
    scores, noise = present[:70, :3].sum(axis=1, dtype=float), rng.choice([0.75, 1], 70)
    base = rbf_kernel(rng.normal(size=(90, 4)))[:, :70]
    training = ridge.RidgeInputs(base[:70], csr_array(present[:70]))
    fitted, key = ridge.Ridge.fit(training, scores, noise, 0.5)
    assert set(key.columns[np.argsort(-key.weights)[:3]]) == {0, 1, 2}

    points = present[:, key.columns] * np.sqrt(key.weights.astype(float))
    gamma = BLEND.phrase_gamma / (points[:70] ** 2).sum(axis=1).mean()
    kernel = base + BLEND.phrase_weight * rbf_kernel(points, points[:70], gamma) + 1
    theirs = KernelRidge(0.5, kernel="precomputed")
    theirs.fit(kernel[:70], scores - scores.mean(), sample_weight=1 / noise)
    ours = fitted.predict(key, ridge.RidgeInputs(base[70:], csr_array(present[70:])))
    assert ours == pytest.approx(theirs.predict(kernel[70:]) + scores.mean())


def test_held_out_predictions_know_nothing_of_their_own_scores():
    """Choosing the phrases before the folds would find skill in pure noise."""
    rng = np.random.default_rng(2)
    present = csr_array((rng.random((300, 6000)) < 0.1).astype(np.float32))
    whole = ridge.RidgeInputs(np.eye(300), present)
    scores = rng.normal(size=300)
    predicted = ridge.held_out(whole, scores, np.ones(300), 0.5, folds.stratified_folds(scores))
    assert abs(np.corrcoef(scores, predicted)[0, 1]) < 0.2


def test_it_learns_the_key_ideas_from_sorted_data(answers):
    train, test = answers
    train = train.sort_values("H1")
    predicted = blend().fit(train.Answer, train.H1).predict(test.Answer)
    assert study.qwk(test.H1, predicted.round()) > 0.95


def test_calibration_restores_the_spread(answers):
    train, test = answers
    spreads = [
        blend(calibrate=calibrate, penalty=20)
        .fit(train.Answer, train.H2)
        .predict(test.Answer)
        .std()
        for calibrate in (False, True)
    ]
    assert spreads[0] < 0.6 * train.H2.std()
    # Under so heavy a penalty the whole sample spreads a quarter wider than four of its folds.
    assert spreads[1] == pytest.approx(1.25 * train.H2.std(), rel=0.2)


def test_a_prediction_ignores_its_company_and_the_threads(answers, encoder, monkeypatch):
    monkeypatch.setattr(scorer, "ROWS_PREDICTED_TOGETHER", 64)
    train, test = answers
    model = blend(encoder=encoder, n_jobs=1).fit(train.Answer, train.H2)
    alone = model.predict(test.Answer[-3:])
    together = model.predict(["Ünïcode 漢字 !", "", *test.Answer])
    assert np.isfinite(together).all()
    assert together[-3:] == pytest.approx(alone, abs=1e-5)
    threaded = blend(encoder=encoder, n_jobs=2).fit(train.Answer, train.H2)
    assert threaded.predict(test.Answer[-3:]) == pytest.approx(alone, abs=1e-9)
    assert blend().fit(train.Answer, train.H2).predict(test.Answer[-3:]) != pytest.approx(alone)


def test_an_idea_is_credited_in_words_that_training_never_saw(encoder):
    def said(things):
        frames = ["I saw a {} there.", "We talked about the {}.", "Maybe it was one old {}."]
        return [frame.format(thing) for thing in things for frame in frames]

    animals, furniture = ["dog", "horse", "rabbit", "goat", "lion"], ["chair", "desk", "sofa"]
    furniture += ["shelf", "lamp"]
    model = blend(encoder=encoder).fit(said(animals + furniture), [1] * 15 + [0] * 15)
    predicted = model.predict(said(["tiger", "sheep", "couch", "cabinet"]))
    assert predicted.round().tolist() == [1] * 6 + [0] * 6


def test_the_better_of_two_predictions_gets_the_larger_share():
    rng = np.random.default_rng(4)
    scores, small, large = rng.normal(size=(3, 20_000)) * [[1], [0.5], [1]]
    gap = (large - small)[:, None]
    theirs = LinearRegression(fit_intercept=False).fit(gap, -small).coef_[0]
    assert folds.detectors_share(scores, scores + small, scores + large) == pytest.approx(
        theirs, abs=0.002
    )
    assert folds.detectors_share(scores[:3], scores[:3], scores[:3]) == BLEND.prior_share


@pytest.mark.parametrize("seed", range(5))
def test_cut_points_keep_the_order_and_give_each_score_its_share(seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([3, 3, 3, 3])
    scores = rng.choice([1, 1.5, 2, 2.5], 8000, p=shares)
    held_out = np.exp(scores + rng.normal(0, 0.3, 8000))  # No straight line would do.
    calibration = folds.Calibration.of(scores, held_out)
    assert (np.diff(calibration.apply(np.linspace(-5, 60, 500))) > 0).all()
    given = np.clip(np.rint(2 * calibration.apply(held_out)) - 2, 0, 3).astype(int)
    assert np.bincount(given) / 8000 == pytest.approx(shares, abs=0.025)


def test_a_cell_is_the_same_whatever_else_is_run(shop):
    def at_twenty(sizes):
        sampling = {"curve": {"scheme": "nested", "test_size": 30, "train_sizes": sizes}}
        scorers = {"blend": {"model": "blend", "encoder": None}}
        run = shop.run(f"out{len(sizes)}", sampling=sampling, scorers=scorers)
        return run.predictions.query("train_size == 20").predicted.tolist()

    assert at_twenty([20]) == pytest.approx(at_twenty([20, 60]), abs=1e-10)


def test_second_ratings_are_read_only_when_asked_for(answers):
    train, test = answers

    def predicted(second, **settings):
        model = blend(**settings).fit(train.Answer, train.H2, second_scores=second)
        return model.predict(test.Answer)

    one = predicted(None)
    assert predicted(train.H1) == pytest.approx(one)
    assert predicted(np.full(60, np.nan), second_ratings=True) == pytest.approx(one)
    two = predicted(train.H1, second_ratings=True)
    assert np.mean((two - test.H1) ** 2) < np.mean((one - test.H1) ** 2)
    with pytest.raises(StudyError, match="none were given"):
        predicted(None, second_ratings=True)


@pytest.mark.parametrize(
    ("texts", "scores"),
    [(["", "", ""], [0, 1, 2]), (["a", "b c", "?"], [1, 1, 1]), (["yes"] * 9, [0, 1, 1] * 3)],
)
@pytest.mark.parametrize("encoded", [False, True])
def test_a_sample_with_nothing_to_learn_gives_its_mean(texts, scores, encoded, request):
    model = blend(encoder=request.getfixturevalue("encoder") if encoded else None).fit(
        texts, scores
    )
    assert model.predict([texts[0], "something new"]) == pytest.approx(np.mean(scores), abs=0.05)
    assert model.best_params_ == {"calibrated": "no"}


def test_too_large_a_sample_is_refused(answers, monkeypatch):
    monkeypatch.setattr(scorer, "MOST_ROWS", 50)
    with pytest.raises(StudyError, match="at most 50 responses, not 60"):
        blend().fit(answers[0].Answer, answers[0].H1)


def test_a_named_encoder_stands_alone_unless_a_second_is_named_too():
    def used(**given):
        return list(study.scorer("blend", **given).recipe().settings.encoders.values())

    assert used() == ["all-mpnet-base-v2", "FacebookAI/roberta-base"]
    assert used(second_encoder=None) == ["all-mpnet-base-v2"]
    assert used(encoder="a") == ["a"]
    assert used(encoder="a", second_encoder="b") == ["a", "b"]
    assert used(encoder=None) == []
    with pytest.raises(study.StudyError, match="no first encoder"):
        used(encoder=None, second_encoder="b")
