"""Tiny encoders with random weights, held to what sentence-transformers makes of them."""

import os
import shutil
import socket

import numpy as np
import pytest

from study.errors import StudyError
from study.features import embeddings, encoders, readings
from study.features.encoding.loading import load_network
from study.features.encoding.scripts import refuse_unknown_script
from study.features.encoding.windows import directions
from study.features.hardware import Hardware

st = pytest.importorskip("sentence_transformers", reason="the neural extra is not installed")
import torch  # noqa: E402
import transformers  # noqa: E402
from transformers import BertConfig, BertModel, BertTokenizerFast  # noqa: E402

CHINESE = [chr(0x4E00 + at) for at in range(600)]
VOCABULARY = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "query",
    ":",
    ".",
    "。",
    "a",
    "b",
    *CHINESE,
]
TEXTS = ["a b . b", "b a a"]
CPU = Hardware()


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    from sentence_transformers.sentence_transformer import modules

    base = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "intermediate_size": 8}
    BertModel(BertConfig(vocab_size=len(VOCABULARY), num_hidden_layers=3, **sizes)).save_pretrained(
        base
    )
    tokenizer = BertTokenizerFast(vocab={piece: at for at, piece in enumerate(VOCABULARY)})
    tokenizer.save_pretrained(base)

    def saved(name, pooling="mean", dense=None, include_prompt=True, **keys):
        if pooling == "static":
            layers = [modules.StaticEmbedding(tokenizer, embedding_dim=8)]
        else:
            pool = modules.Pooling(8, pooling, include_prompt=include_prompt)
            layers = [modules.Transformer(str(base), max_seq_length=16), pool]
        layers += [modules.Dense(8, dense), modules.Normalize()] if dense else []
        model = st.SentenceTransformer(modules=layers, device="cpu", **keys)
        folder = tmp_path_factory.mktemp("model") / name
        model.save(str(folder), create_model_card=False)
        return str(folder), model

    return saved


@pytest.mark.parametrize(
    ("name", "keys", "prompt"),
    [
        ("first", {"pooling": "cls"}, None),
        ("dense", {"pooling": "max", "dense": 5}, None),
        ("static", {"pooling": "static", "dense": 12}, None),
        ("e5-small-v2", {}, "query: "),
        (
            "told",
            {"prompts": {"p": "b : "}, "default_prompt_name": "p", "include_prompt": False},
            None,
        ),
    ],
)
def test_an_encoder_is_used_as_it_is_configured(build, name, keys, prompt):
    folder, model = build(name, **keys)
    expected = model.encode(TEXTS, prompt=prompt, normalize_embeddings=True)
    assert embeddings.embed(TEXTS, folder, CPU) == pytest.approx(expected, abs=1e-3)
    is_plain = name in ("first", "e5-small-v2")
    assert (type(load_network(folder, "cpu")).__name__ == "QuantisedNetwork") == is_plain
    empty, long = readings.read(["", "a b " * 30], folder, CPU)
    assert np.isfinite(empty.summary).all()
    assert len(long.pieces) >= 60


def test_sentences_end_at_other_scripts_stops(build):
    folder, model = build("plain")
    text = "一丁。七万丈。"
    with torch.no_grad():
        inputs = model.tokenizer(text, return_tensors="pt")
        inner = model[0].auto_model(**inputs, output_hidden_states=True).hidden_states[2][0].numpy()
    sentences = directions(np.array([each.mean(axis=0) for each in np.split(inner, [4])]))
    [reading] = readings.read([text], folder, CPU)
    assert reading.summary[8:] == pytest.approx(sentences.max(axis=0), abs=1e-3)


def test_an_encoder_reads_the_scripts_of_its_vocabulary(build):
    folder, _ = build("plain")
    refuse_unknown_script(["植物需要阳光"], folder)
    with pytest.raises(StudyError, match=r"(?s)Arabic script.*multilingual"):
        refuse_unknown_script(["النباتات تحتاج إلى الضوء"], folder)


def test_a_downloaded_encoder_loads_without_a_request_and_names_its_commit(
    build, tmp_path, monkeypatch
):
    repository, commit = tmp_path / "models--someone--tiny", "0123456789" * 4
    shutil.copytree(build("plain")[0], repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("A request was made."))
    assert embeddings.embed(TEXTS, "someone/tiny", CPU).shape == (2, 8)
    assert encoders.encoder_version("someone/tiny") == f"someone/tiny@{commit}"
    assert encoders.encoder_version(f"someone/tiny@{commit}") == f"someone/tiny@{commit}"


def test_a_folder_without_its_vocabulary_is_refused(build):
    folder, _ = build("partial")
    os.remove(f"{folder}/tokenizer.json")
    with pytest.raises(StudyError, match="could not be loaded"):
        embeddings.embed(TEXTS, folder, CPU)
    with pytest.raises(StudyError, match="does not exist"):
        embeddings.embed(TEXTS, f"{folder}-absent", CPU)


def test_the_default_encoder_is_pinned_and_its_name_alone_is_in_keys():
    version = encoders.encoder_version("sentence-transformers/all-MiniLM-L6-v2")
    assert version.startswith("all-MiniLM-L6-v2@1110a24")
    assert encoders.short_version(version) == "all-MiniLM-L6-v2"


@pytest.mark.parametrize(
    "family", ["Bert", "Roberta", "XLMRoberta", "Camembert", "MPNet", "DistilBert"]
)
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_every_layer_of_every_family_is_transformers_own(family, precision, tmp_path):
    """Weights are large, so that attention, its bias and the positions all move the result."""
    sizes = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 2}
    widths = {"hidden_dim" if family == "DistilBert" else "intermediate_size": 48}
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(VOCABULARY), max_position_embeddings=200, **sizes, **widths
    )
    torch.manual_seed(1)
    model = getattr(transformers, f"{family}ForMaskedLM")(config).eval()
    for name, weights in model.named_parameters():
        weights.data += torch.randn_like(weights) * (2 if "relative" in name else 0.2)
    model.to(getattr(torch, precision)).save_pretrained(tmp_path)
    BertTokenizerFast(vocab={p: at for at, p in enumerate(VOCABULARY)}).save_pretrained(tmp_path)

    network = load_network(str(tmp_path), "cpu")
    assert type(network).__name__ == "QuantisedNetwork"
    ids = torch.randint(5, len(VOCABULARY), (1, network.longest))
    with torch.no_grad():
        states = model.float().base_model(ids, output_hidden_states=True).hidden_states
    [output] = network.run(ids.tolist(), [1, 2], threads=1)
    for ours, theirs in zip(output.layers, states[1:], strict=True):
        assert (directions(ours) * directions(theirs[0].numpy())).sum(axis=1).min() > 0.99


def test_a_model_with_pickled_weights_alone_is_still_read(build):
    folder, model = build("older")
    os.remove(f"{folder}/model.safetensors")
    torch.save(model[0].auto_model.state_dict(), f"{folder}/pytorch_model.bin")
    expected = model.encode(TEXTS, normalize_embeddings=True)
    assert embeddings.embed(TEXTS, folder, CPU) == pytest.approx(expected, abs=1e-3)
