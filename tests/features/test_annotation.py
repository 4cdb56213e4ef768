import json
import subprocess
import sys
import zlib

import numpy as np
import pytest

from study.errors import StudyError
from study.features.annotation import Annotation, annotate, parser_version
from study.features.cleaning import clean
from study.features.dependencies import dependency_features
from study.features.embeddings import embed
from study.features.hardware import Hardware
from study.features.segments import segments
from study.features.tokens import PENN_TAGS, segmented_tokens

pytestmark = pytest.mark.usefixtures("parser")


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("It ended.Then one,two", "It ended. Then one, two"),
        ("The U.S.A, e.g. 3.5 or 1,000", "The U.S.A, e.g. 3.5 or 1,000"),
        ("“Why?!?” he\xa0said", "Why? he said"),
        ("It\x92s itâ€™s it’s", "It's it's it's"),
        ("See https://example.org/a.b?c=1.", "See website."),
    ],
)
def test_cleaning(text, cleaned):
    assert clean(text).text == cleaned


def test_placeholders_are_tagged_as_what_they_hide():
    [text] = annotate(["We met @PERSON1 in @LOCATION12.They had @NUM1 dogs.\r\n\r\nThe end."])
    tags = dict(zip(text.tokens, text.tags, strict=True))
    assert [tags["@PERSON"], tags["@LOCATION"], tags["@NUM"]] == ["NNP", "NNP", "CD"]
    assert text.sentence_texts[:2] == ["We met @PERSON in @LOCATION.", "They had @NUM dogs."]
    assert text.paragraphs == 2


def test_annotations_are_those_of_the_stock_pipeline():
    import spacy

    text = "The mice weren't running, because they'd eaten better cheese. She has gone home."
    [ours], theirs = annotate([text]), spacy.load("en_core_web_sm")(text)
    assert list(
        zip(ours.tokens, ours.lemmas, ours.tags, ours.relations, ours.heads, strict=True)
    ) == [(each.text, each.lemma_.lower(), each.tag_, each.dep_, each.head.i) for each in theirs]


def test_every_token_of_any_text_has_every_field():
    pieces = [*" \t\n\x85\x00\x1c\xa0\u2028\ud800\"'.?@é中🙂", "@CAPS1", "word", "1", "www.a"]
    rng = np.random.default_rng(0)
    texts = [
        "".join(pieces[at] for at in rng.integers(len(pieces), size=n % 25)) for n in range(150)
    ]
    for text in annotate(texts):
        fields = text.tokens, text.tags, text.lemmas, text.relations, text.heads, text.spaced
        assert {len(field) for field in fields} == {sum(s.stop - s.start for s in segments(text))}


def test_two_cores_give_what_one_gives(tmp_path, monkeypatch):
    texts = [f"Dog {n} barked at the {n} cats." for n in range(210)]
    alone = [each.heads + each.tags for each in annotate(texts)]
    monkeypatch.setenv("STUDY_CACHE", str(tmp_path))
    assert [each.heads + each.tags for each in annotate(texts, jobs=2)] == alone


def test_a_long_sentence_breaks_before_clauses_and_then_every_fifty_tokens():
    tokens = ["a", "but", "b"] + ["a"] * 10 + ["because"] + ["a"] * 59
    text = Annotation(
        zlib.compress(json.dumps({"tokens": " ".join(tokens), "starts": "0 3"}).encode())
    )
    assert [piece.stop - piece.start for piece in segments(text)] == [3, 10, 50, 10]


def test_flat_tokens():
    tokens = segmented_tokens(["The dog ran. It ate 2 bones.", "", "the"])
    assert tokens.segments_per_text.tolist() == [2, 0, 1]
    assert tokens.segment_lengths.tolist() == [4, 5, 1]
    assert tokens.word_of[0] == tokens.word_of[-1]
    assert PENN_TAGS[tokens.tag_of[1]] == "NN"
    assert np.array(tokens.words)[tokens.is_number].tolist() == ["2"]
    assert np.array(tokens.words)[tokens.is_stop_word].tolist() == ["it", "the"]


def test_dependencies_link_content_words_and_keep_negation():
    triples, empty = dependency_features(["The ice does not melt in cold water.", ""])
    assert triples == ["nsubj:melt:ice", "neg:melt:not", "amod:water:cold", "prep_in:melt:water"]
    assert empty == []


def test_a_missing_parser_and_an_endless_text_are_refused():
    with pytest.raises(StudyError, match="python -m spacy download en_core_web_none"):
        parser_version("en_core_web_none")
    with pytest.raises(StudyError, match="at most 100,000"):
        annotate(["word " * 30_000])


def test_an_embedding_does_not_depend_on_its_batch(encoder, tmp_path, monkeypatch):
    texts = ["A short one.", "A short two.", "A very much longer sentence. " * 9, ""]
    together = embed(texts, encoder, Hardware(threads=2))
    monkeypatch.setenv("STUDY_CACHE", str(tmp_path))
    assert embed(texts[:1], encoder, Hardware())[0].tolist() == together[0].tolist()
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-3)


def test_a_folder_without_an_encoder_is_refused(encoder, tmp_path):
    with pytest.raises(StudyError, match="could not be loaded"):
        embed(["text"], str(tmp_path), Hardware())


def test_a_full_cache_loads_neither_spacy_nor_torch(encoder):
    work = (
        "from study.features.adherence import adherence\n"
        "from study.features.hardware import Hardware\n"
        "from study.features.measurements import Measurements\n"
        "from study.features.tokens import segmented_tokens\n"
        f"adherence(['Cats purr.'], ['Pets'], 'en_core_web_sm', '{encoder}', Hardware())\n"
        "Measurements(['Cats purr.'], 'en_core_web_sm').terms()\n"
        "segmented_tokens(['Cats purr.']).is_stop_word\n"
    )
    exec(work)
    check = "import sys; assert not {'spacy', 'torch', 'onnxruntime'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", work + check], check=True)
