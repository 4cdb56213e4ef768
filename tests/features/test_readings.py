import subprocess
import sys

import numpy as np
import pytest

from study.features.embeddings import embed
from study.features.encoders import MPNET, ROBERTA, find_encoder
from study.features.encoding import windows
from study.features.encoding.windows import directions
from study.features.hardware import Hardware
from study.features.layer_means import layer_means
from study.features.readings import read

TEXT, CPU = "Plants need light. Without it they die! Is that all?", Hardware()


def stock(name):
    from sentence_transformers import SentenceTransformer

    found = find_encoder(name)
    return SentenceTransformer(found.source, revision=found.revision, device="cpu")


def layers(model, text):
    output = model[0].auto_model(
        **model.tokenizer(text, return_tensors="pt"), output_hidden_states=True
    )
    return [each[0].detach().numpy() for each in output.hidden_states]


def cosines(ours, theirs):
    return (directions(np.atleast_2d(ours)) * directions(np.atleast_2d(theirs))).sum(axis=1)


@pytest.mark.parametrize("larger", [False, True])
def test_whole_numbers_keep_the_encoders_own_vectors(encoder, larger):
    name, texts = MPNET if larger else encoder, [TEXT, "The river was cold. " * 100, "dog"]
    embedded, (reading,), model = embed(texts, name, CPU), read([TEXT], name, CPU), stock(name)
    assert cosines(embedded, model.encode(texts)).tolist() == pytest.approx([1] * 3, abs=0.05)
    assert cosines(embedded[0], model.encode(TEXT)) > 0.99

    inner = layers(model, TEXT)[8 if larger else 4]
    assert cosines(reading.pieces, inner).min() > 0.97
    whole, maxima = reading.summary.reshape(2, -1)
    sentences = directions(np.array([each.mean(axis=0) for each in np.split(inner, [5, 10])]))
    assert cosines([whole, maxima], [inner.mean(axis=0), sentences.max(axis=0)]).min() > 0.99


@pytest.mark.usefixtures("encoder")
def test_layer_means_are_robertas_without_its_marks():
    ours, empty = layer_means([TEXT.replace(" ", "\n "), ""], ROBERTA, CPU)
    theirs = [each[1:-1].mean(axis=0) for each in layers(stock(ROBERTA), TEXT)[2:9:2]]
    assert cosines(ours.reshape(4, -1), theirs).min() > 0.995
    assert not empty.any()


@pytest.mark.usefixtures("encoder")
def test_a_reading_ignores_case_and_spacing_though_its_encoder_does_not():
    plain, shouted = read([TEXT, TEXT.upper().replace(" ", "  \n")], ROBERTA, CPU)
    assert bytes(plain) == bytes(shouted)


def test_a_long_text_is_read_to_its_end(encoder):
    start = "The river was cold. " * 100
    texts = [start + "Dogs bark.", start + "Cats sleep.", ""]
    first, second, empty = read(texts, encoder, CPU)
    assert len(first.pieces) > 500
    assert np.array_equal(first.pieces[:250], second.pieces[:250])
    assert not np.array_equal(first.summary, second.summary)
    assert np.isfinite(empty.summary).all()
    assert not np.array_equal(*layer_means(texts[:2], encoder, CPU))


def test_a_text_is_read_only_once(encoder, monkeypatch):
    (first,) = read(["Only once."], encoder, CPU)
    monkeypatch.setattr(windows, "load_network", None)
    assert bytes(read([" Only once. "], encoder, CPU)[0]) == bytes(first)


def test_the_usual_encoders_need_no_torch(encoder):
    code = (
        "import sys, study\n"
        "texts = [f'New answer {n}.' for n in range(12)]\n"
        f"study.scorer('blend', encoder='{encoder}', device='cpu').fit(texts, [0, 1] * 6)\n"
        "sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
