import numpy as np
import pytest

from study.errors import StudyError
from study.features import word_vectors
from study.features.hardware import Hardware
from study.features.tokens import Tokens
from study.features.word_vectors import NUMBER, UNKNOWN, starting_vectors, vectors_version
from study.hashing import hashed


def glove_line(word, value, width=50):
    return " ".join([word, *[str(value)] * width]) + "\n"


@pytest.fixture
def glove(tmp_path):
    """A made-up file in GloVe's format."""
    path = tmp_path / "glove.txt"
    path.write_text(glove_line('"', 9) + glove_line("café", 0.5) + glove_line("dog", -2), "utf-8")
    return path


def test_the_vocabulary_is_the_commonest_training_words(monkeypatch):
    monkeypatch.setattr(word_vectors, "VOCABULARY_SIZE", 5)
    tokens = Tokens(["1,200", "ant", "bee", "cat", "unseen"], *[np.empty(0, np.intp)] * 4)
    vocabulary = word_vectors.commonest_words(tokens, np.array([9, 2, 2, 5, 0]))
    assert vocabulary == ["cat", "ant"]
    assert list(word_vectors.entries(tokens, hashed(vocabulary))) == [
        NUMBER,
        4,
        UNKNOWN,
        3,
        UNKNOWN,
    ]


def test_glove_gives_the_words_it_has_and_the_rest_start_small(glove):
    dog, missing, cafe = starting_vectors(["dog", "zzz", "café"], str(glove), "", Hardware())[3:]
    assert (dog == -2).all()
    assert (cafe == 0.5).all()
    assert 0 < np.abs(missing).max() <= (3 / 50) ** 0.5


def test_editing_the_file_changes_its_version(glove):
    before = vectors_version(str(glove), "")
    glove.write_text(glove_line("dog", 1))
    assert vectors_version(str(glove), "") != before


@pytest.mark.parametrize(
    "content", ["", "400000 50\n", glove_line("a", 1, 100), glove_line("a", "x")]
)
def test_another_format_is_refused_when_planning(glove, content):
    glove.write_text(content)
    with pytest.raises(StudyError, match="line 1: This line is not a word and 50 numbers"):
        vectors_version(str(glove), "")


def test_other_faults_of_a_file_are_named(glove):
    with pytest.raises(StudyError, match="there is no file"):
        vectors_version(f"{glove}.absent", "")
    with pytest.raises(StudyError, match="None of the training essays' words"):
        starting_vectors(["cat"], str(glove), "", Hardware())
    glove.write_text(glove_line("dog", 1) + glove_line("cat", "nan"))
    with pytest.raises(StudyError, match="line 2"):
        starting_vectors(["cat"], str(glove), "", Hardware())


@pytest.mark.parametrize("count", [5, 200])
def test_the_substitute_keeps_the_encoders_leading_components(count, monkeypatch):
    encoded = np.random.default_rng(0).normal(size=(count, 80)).astype(np.float32)
    monkeypatch.setattr(word_vectors, "embed", lambda *_: encoded)
    kept = min(count - 1, 50)
    ours = starting_vectors(list(map(str, range(count))), "encoder", "", Hardware())[3:, :kept]
    left, sizes, _ = np.linalg.svd(encoded - encoded.mean(axis=0), full_matrices=False)
    expected = (left * sizes)[:, :kept]
    expected *= word_vectors.DEVIATION / expected.std()
    assert ours @ ours.T == pytest.approx(expected @ expected.T, abs=1e-4)
