import pickle
import random

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.svm import SVR

import study
from study.data.pool import Pool, Sample
from study.features.hardware import Hardware
from study.features.shared_gram import SharedGram, content_features
from study.scorers.ngram_svr import NgramSvr
from study.scorers.smo import solve
from study.scorers.trained import train

KINDS = ["char_ngrams", "word_ngrams", "length"]
# CountVectorizer's words, but that each Chinese or Japanese character is one.
WORDS = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}"


def stock_features(training, *others):
    vectorizers = [
        CountVectorizer(analyzer="char", ngram_range=(2, 5), binary=True),
        CountVectorizer(ngram_range=(1, 2), binary=True, token_pattern=WORDS),
        CountVectorizer(analyzer=lambda text: [int(np.log1p(len(text)))]),
    ]
    fitted = [each.fit(training) for each in vectorizers]
    return [
        sparse.hstack([each.transform(texts) for each in fitted], format="csr", dtype=float)
        for texts in (training, *others)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_shared_counts_equal_count_vectorizers_in_any_script(seed):
    rng = random.Random(seed)
    alphabet = "abAB _1  \t\n\u00a0.'éÉßİΣςжЖ漢字かな😀\u0301ـعر\x00" + "".join(
        map(chr, range(0x4E00, 0x4E00 + 300 * seed))
    )
    texts = ["", "a", "  "] + [
        "".join(rng.choices(alphabet, k=rng.randrange(900))) for _ in range(120)
    ]
    gram = SharedGram(content_features(texts, KINDS, ""), Hardware(threads=1 + seed % 2))
    training, test = np.arange(90), np.arange(90, len(texts))
    x, x_test = stock_features(texts[:90], texts[90:])
    assert (gram.among(training)[0] == (x @ x.T).toarray()).all()
    assert (gram.across(test, training)[0] == (x_test @ x.T).toarray()).all()


@pytest.mark.parametrize("seed", range(12))
def test_the_solver_agrees_with_libsvm(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(int(rng.integers(5, 200)), 6))
    x[: len(x) // 4] = x[0]
    y = np.rint(x[:, 0] + rng.normal(size=len(x))) * [0, 1, 1, 20][seed % 4] + 3
    kernel = np.exp(-rng.choice([0.01, 0.3, 5]) * ((x[:, None] - x) ** 2).sum(axis=2))
    costs = [10, 0.01, 1]
    for cost, beta, bias in zip(costs, *solve(kernel, y, costs, 0.1), strict=True):
        expected = SVR(kernel="precomputed", C=cost).fit(kernel, y).predict(kernel)
        assert kernel @ beta + bias == pytest.approx(expected, abs=1e-2)


def as_folded(fitted, texts, scores):
    """Distinct texts and their scores, in the order whose stretches were the folds."""
    order = fitted.trained_.pool.texts
    return order, pd.Series(np.asarray(scores), texts)[order].to_numpy()


def assert_same_as_grid_search(texts, scores, new):
    ours = study.scorer("ngram_svr").fit(texts, scores)
    texts, scores = as_folded(ours, texts, scores)
    x, x_new = stock_features(texts, new)
    # The same model as SVR(kernel="rbf") on these features, without its cost on sparse rows.
    basis = np.linalg.svd(x.toarray(), full_matrices=False)[2].T
    search = GridSearchCV(SVR(), NgramSvr.default_search, cv=3, scoring="neg_mean_squared_error")
    errors = search.fit(x @ basis, scores).cv_results_
    ours_at = errors["params"].index(ours.best_params_)
    assert errors["mean_test_score"][ours_at] == pytest.approx(search.best_score_, abs=1e-4)
    expected = SVR(**ours.best_params_).fit(x, scores).predict(x_new)
    assert ours.predict(new) == pytest.approx(expected, abs=1e-2)


def test_tuning_and_predictions_match_scikit_learn(shop):
    texts = shop.frame.Answer.tolist()
    assert_same_as_grid_search(texts[:70], shop.frame.H2[:70], [*texts[70:], "Unseen wörds", ""])


@pytest.mark.parametrize("prompt", [1, 6, 10])
def test_tuning_and_predictions_match_scikit_learn_on_real_answers(shared, prompt):
    frame = pd.read_csv(shared / "data/asap_sas/train_rel_2.tsv", sep="\t")
    frame = frame[frame.EssaySet == prompt].drop_duplicates("EssayText").sample(200, random_state=0)
    texts = frame.EssayText.tolist()
    assert_same_as_grid_search(texts[:130], frame.Score1[:130], texts[130:])


def test_a_curve_on_one_gram_matrix_equals_separate_fits(shop):
    predictions, planned = shop.run().predictions, shop.plan()
    recipe = study.scorer("ngram_svr").recipe()
    for split in planned.splits["curve"][:2]:
        responses = planned.responses
        pool = Pool.of(responses, split.train)
        sample = Sample(np.arange(len(split.train)), responses.scores[split.train])
        alone = train(recipe.prepare(pool, Hardware()), recipe, sample, seed=0)
        expected = alone.predict(responses.texts(split.test), pool.prompts[0], Hardware())
        ours = predictions.query(f"prompt == 'quiz/a' and train_size == {len(split.train)}")
        assert ours.predicted.tolist() == expected.scores.tolist()


def test_rescaling_uses_out_of_fold_predictions(shop):
    texts, scores = shop.frame.Answer, shop.frame.H2
    plain = study.scorer("ngram_svr", C=1, gamma=1e-3)
    rescaled = (
        clone(plain).set_params(rescale=True).fit(texts[:90], scores[:90]).predict(texts[90:])
    )
    folded, labels = as_folded(plain.fit(texts[:90], scores[:90]), texts[:90], scores[:90])
    held_out = cross_val_predict(SVR(C=1, gamma=1e-3), *stock_features(folded), labels, cv=3)
    standard = (plain.predict(texts[90:]) - held_out.mean()) / held_out.std()
    assert rescaled == pytest.approx(
        scores[:90].mean() + scores[:90].std(ddof=0) * standard, abs=1e-2
    )


def test_it_behaves_as_a_scikit_learn_regressor(shop):
    texts, scores = shop.frame.Answer, shop.frame.H1
    assert cross_val_score(study.scorer("ngram_svr"), texts, scores, cv=2).min() > 0.8
    fitted = study.scorer("ngram_svr", features=["word_ngrams"]).fit(texts, scores)
    assert (pickle.loads(pickle.dumps(fitted)).predict(texts) == fitted.predict(texts)).all()
    with pytest.raises(study.StudyError, match="Text 1 is nan"):
        fitted.predict(["fine", np.nan])
    with pytest.raises(study.StudyError, match="Did you mean 'gamma'"):
        study.scorer("ngram_svr", gama=1)


def test_dependencies_tell_who_did_what(parser):
    texts = [f"The {a} chased the {b}." for a, b in [("dog", "cat"), ("cat", "dog")] * 6]
    fitted = study.scorer("ngram_svr", features=["dependencies"]).fit(texts, [1, 0] * 6)
    assert fitted.predict(["A dog chased a cat.", "A cat chased a dog."]).round().tolist() == [1, 0]


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("spanish", ["Las plantas necesitan luz y agua", "la planta necesitaba luces", "", "y"]),
        ("russian", ["Растениям нужен свет", "растения растут на свету", "свет растений"]),
    ],
)
def test_stemmed_ngrams_are_count_vectorizers_on_nltks_stems(language, texts):
    from nltk.stem.snowball import SnowballStemmer

    split, stem = CountVectorizer().build_tokenizer(), SnowballStemmer(language).stem
    stemmed = [" ".join(map(stem, split(text))) for text in texts]
    theirs = CountVectorizer(ngram_range=(1, 2), binary=True).fit_transform(stemmed)
    ours = content_features(texts, ["word_ngrams"], "", stemmer=language).matrix()
    assert np.array_equal((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray())


def test_a_stemmer_credits_unseen_forms_and_is_in_the_key_only_when_set():
    texts = ["las plantas crecen", "los perros ladran"] * 6
    scorer = study.scorer("ngram_svr", features=["word_ngrams"], stemmer="spanish")
    assert scorer.fit(texts, [1, 0] * 6).predict(
        ["planta creciendo", "perro ladrando"]
    ).round().tolist() == [1, 0]
    assert scorer.recipe().resolved()["settings"]["stemmer"] == "spanish"
    assert "stemmer" not in study.scorer("ngram_svr").recipe().resolved()["settings"]
    with pytest.raises(study.StudyError, match="cannot read the Cyrillic script"):
        scorer.fit(["свет"] * 3, [0, 1, 0])
    with pytest.raises(study.StudyError, match="only on word_ngrams"):
        study.scorer("ngram_svr", features=["length"], stemmer="spanish")
