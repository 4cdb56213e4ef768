import numpy as np
import pytest
from scipy import stats
from sklearn.preprocessing import minmax_scale

from study.data.pool import Pool
from study.features.adherence import adherence
from study.features.annotation import DEFAULT_PARSER, annotate
from study.features.essay import AllFeatureSettings, EssayFeatures, FeatureSettings
from study.features.hardware import Hardware
from study.features.lexicons import syllables
from study.features.measurements import Measurements
from study.features.prose import Prose
from study.features.ridley import ridley_features
from study.features.scaling import Scaler
from study.features.selection import relevance, selected
from study.features.terms import TermTable
from study.features.uto import uto_features

UNSEEN = np.arange(60, 93)


def prose(text):
    return Prose(annotate([text])[0])


def test_features_worked_by_hand(parser):
    text = prose("The dog that barked ran home.\nI dont beleive @PERSON1's wonderful story!")
    ridley, uto = ridley_features(text), uto_features(text)
    assert (len(ridley), len(uto)) == (86, 25)
    expected = {
        "words": 12,
        "misspellings": 2,
        "sentence_length_variance": 0,
        "relative_clauses": 0.5,
        "relative_clause_size": 2,
        "sentence info/paragraphs": 2,
        "neutral_sentences": 0.5,
        "share_of_.": 2 / 16,
    }
    assert {name: ridley[name] for name in expected} == expected
    assert [uto[name] for name in ("sentences", "exclamation_marks", "adjectives")] == [2, 1, 1]


def test_depths_are_spacys(parser):
    import spacy

    text = "The man who saw the dog in the park left. It rained."
    depths = [len(list(token.ancestors)) for token in spacy.load(DEFAULT_PARSER)(text)]
    features = ridley_features(prose(text))
    assert features["token_depth"] == pytest.approx(np.mean(depths))
    assert features["sentence_depth"] == (max(depths) + 1) / 2


def test_positivity_rises_with_praise_and_easy_text_is_easy(parser):
    mild, strong = (
        ridley_features(prose(each)) for each in ("It is fine.", "I love this great day!")
    )
    assert 0 < mild["positivity"] < strong["positivity"]
    assert mild["readability grades/DaleChallIndex"] == pytest.approx(0.0496 * 3)


def test_syllables():
    words = {"the": 1, "apple": 2, "make": 1, "jumped": 1, "wanted": 2, "wonderful": 3, "10": 1}
    assert {word: syllables(word) for word in words} == words


def test_term_counts(parser):
    texts = ["I said that I like cats. Who likes that? Cats that purr please me.", "Dogs bark."]
    table = TermTable(Measurements(texts, DEFAULT_PARSER).terms())
    vocabulary = table.vocabulary(np.array([0]))
    row = dict(zip(vocabulary.columns, table.matrix(vocabulary, np.array([0]))[0], strict=True))
    assert [row["pronoun:i/count"], row["pronoun:i/sentences"], row["word:cats/count"]] == [2, 1, 2]
    assert row["pronouns:first_person/sentence_share"] == pytest.approx(2 / 3)
    groups = ("demonstrative", "interrogative", "relative", "second_person")
    assert [row[f"pronouns:{group}/count"] for group in groups] == [1, 1, 1, 0]
    assert row["tags:PRP+VBD"] == 1
    assert "word:dogs/count" not in row


def test_adherence_is_the_encoders_own_similarity(parser, encoder):
    from sentence_transformers import SentenceTransformer

    prompt, sentences = "Write about pets.", ["My cat sleeps all day.", "Taxes rose in May."]
    vectors = SentenceTransformer(encoder).encode([prompt, " ".join(sentences), *sentences])
    whole, near, far = vectors[1:] @ vectors[0]
    found = adherence([" ".join(sentences), ""], [prompt] * 2, DEFAULT_PARSER, encoder, Hardware())
    assert found[0] == pytest.approx([whole, near, (near + far) / 2, far], abs=0.025)
    assert np.isfinite(found).all()


@pytest.mark.parametrize("scaling", ["per_prompt", "source_only"])
def test_nothing_fitted_depends_on_the_rest_of_the_pool(essays, scaling):
    pool, sample = essays
    settings = AllFeatureSettings(encoder=None, scaling=scaling)
    whole = EssayFeatures(pool, settings, Hardware())
    part = EssayFeatures(
        Pool(pool.texts[:60], pool.prompt_of[:60], pool.prompts[:2]), settings, Hardware()
    )
    fitted, alone = whole.fit(sample), part.fit(sample)
    assert "word:zebras" not in fitted.vocabulary.words
    np.testing.assert_array_equal(fitted.relevance, alone.relevance)
    matrix = whole.transform(fitted, UNSEEN)
    np.testing.assert_array_equal(matrix, whole.transform(alone, UNSEEN))
    assert ((matrix >= 0) & (matrix <= 1)).all()  # Empty and one-word essays included.


def test_only_an_unseen_prompt_under_per_prompt_depends_on_its_company(essays):
    pool, sample = essays

    def alike(scaling, rows):
        features = EssayFeatures(pool, FeatureSettings(scaling=scaling), Hardware())
        fitted = features.fit(sample)
        return np.array_equal(
            features.transform(fitted, rows)[:3], features.transform(fitted, rows[:3])
        )

    assert alike("source_only", UNSEEN)
    assert alike("per_prompt", sample.rows)
    assert not alike("per_prompt", UNSEEN)


def test_scaling_is_scikit_learns_within_each_prompt():
    matrix = np.random.default_rng(0).normal(size=(21, 3)).astype(np.float32)
    matrix[:, 2] = 7
    prompts = np.repeat(["seen", "unseen", "lone"], [10, 10, 1])
    scaler = Scaler.fit(matrix[:10], prompts[:10], "per_prompt")
    expected = [
        minmax_scale(matrix[:10]),
        minmax_scale(matrix[10:20]),
        scaler.overall.scale(matrix[20:]),
    ]
    np.testing.assert_allclose(scaler.transform(matrix, prompts), np.vstack(expected), atol=1e-6)


def test_relevance_is_scipys_correlations_averaged_where_defined():
    rng = np.random.default_rng(0)
    scores, prompts = rng.integers(4, size=40) / 3, np.repeat(["a", "b"], 20)
    matrix = np.exp(rng.normal(size=(40, 3)) - 2 * scores[:, None]).round(1)
    matrix[:20, 1], matrix[:, 2] = 1, 0

    def smaller(column, rows):
        pair = matrix[rows, column], scores[rows]
        return min(abs(stats.pearsonr(*pair)[0]), abs(stats.spearmanr(*pair)[0]))

    a, b = slice(20), slice(20, 40)
    expected = [(smaller(0, a) + smaller(0, b)) / 2, smaller(1, b), 0]
    assert relevance(matrix, scores, prompts) == pytest.approx(expected)


def test_selection_keeps_the_best_five_when_few_pass():
    relevances = np.arange(10) / 10
    assert selected(relevances, 0.3).tolist() == [3, 4, 5, 6, 7, 8, 9]
    assert selected(relevances, 0.95).tolist() == [5, 6, 7, 8, 9]
