"""Work that a GPU may take over. Fake tensors drive it, and a real card checks its sums."""

import os

import numpy as np
import pytest

import study
from study.features import products
from study.features.embeddings import embed
from study.features.encoding import loading
from study.features.hardware import Hardware
from study.runs import workers
from study.scorers.registry import scorer_type

torch = pytest.importorskip("torch", reason="the neural extra is not installed")
from torch._subclasses.fake_tensor import FakeTensorMode  # noqa: E402

from study.features.encoding.in_torch import TransformerNetwork  # noqa: E402

TEXTS = ["plants need light .", "water moves by osmosis", "we saw our class", "today"]
with_a_card = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture
def every_product_on_the_gpu(monkeypatch):
    monkeypatch.setattr(products, "FEWEST_MULTIPLICATIONS", 0)
    monkeypatch.setattr(products, "FEWEST_BIT_COMPARISONS", 0)


def predicted(shop, model, device):
    settings = {"encoder": None} if model == "blend" else {"tuning": "none"}
    scorer = study.scorer(model, **settings)
    scorer._hardware = lambda *_: Hardware(1, device)
    return scorer.fit(shop.frame.Answer[:60], shop.frame.H2[:60]).predict(shop.frame.Answer[60:])


@pytest.mark.parametrize(("given", "made"), [("uint8", "int32"), ("float32", "float64")])
def test_products_stay_on_a_fake_card(given, made):
    with FakeTensorMode():
        left, right = (
            torch.empty(n, 7, dtype=getattr(torch, given), device="cuda:0") for n in (3, 5)
        )
        found = products.multiplied(left, right)
    assert (found.shape, found.dtype, str(found.device)) == ((3, 5), getattr(torch, made), "cuda:0")


def test_an_encoder_stays_on_a_fake_card(tiny_encoder):
    """On `meta`, since a build without CUDA cannot index a fake CUDA tensor. It has no numbers."""
    network = TransformerNetwork(loading._sentence_transformer(tiny_encoder), "", "meta")
    found = network.forward(torch.zeros(3, 9, dtype=torch.long, device="meta"), [1])
    assert [tuple(each.shape) for each in found] == [(3, 9, 32), (3, 32)]
    assert all(each.is_meta for each in found)


@pytest.mark.parametrize("model", ["ngram_svr", "blend"])
@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.usefixtures("every_product_on_the_gpu")
def test_products_by_torch_change_no_prediction(shop, model, is_full, monkeypatch):
    """The CPU stands in for the card."""
    tensor, sent = torch.tensor, []

    def to_stand_in(values, device):
        sent.append(device)
        if is_full:
            raise torch.cuda.OutOfMemoryError
        return tensor(values)

    monkeypatch.setattr(torch, "tensor", to_stand_in)
    assert predicted(shop, model, "cuda:0") == pytest.approx(
        predicted(shop, model, "cpu"), abs=1e-9
    )
    assert set(sent) == {"cuda:0"}


@pytest.mark.parametrize(("room", "ends_on"), [(1, "cuda:0"), (0, "cpu")])
def test_a_card_is_configured_first_and_may_run_out_of_memory(
    tiny_encoder, monkeypatch, tmp_path, room, ends_on
):
    """With a stand-in for the card, which holds `room` texts at once."""
    from sentence_transformers import SentenceTransformer

    tensor, used = torch.tensor, []

    def to(self, device):
        assert str(device) == "cpu" or os.environ["CUBLAS_WORKSPACE_CONFIG"]
        return self

    def limited(values, device=None, **keys):
        used.append(device)
        if device == "cuda:0" and len(values) > room:
            raise torch.cuda.OutOfMemoryError
        return tensor(values, **keys)

    monkeypatch.setenv("STUDY_CACHE", str(tmp_path))
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", "")
    monkeypatch.delenv("CUBLAS_WORKSPACE_CONFIG")
    monkeypatch.setattr(SentenceTransformer, "to", to)
    monkeypatch.setattr(torch, "tensor", limited)
    loading.load_network.cache_clear()
    found = embed(TEXTS, tiny_encoder, Hardware(1, "cuda:0"))
    loading.load_network.cache_clear()
    assert found == pytest.approx(embed(TEXTS, tiny_encoder, Hardware()), abs=1e-3)
    assert ("cuda:0" in used, used[-1]) == (True, ends_on)


@pytest.mark.parametrize(("model", "sharing"), [("paes", 4), ("finetune", 1), ("fb_nn", 12)])
def test_small_networks_share_a_card_and_borrowers_keep_every_core(model, sharing):
    assert workers.worker_count(scorer_type(model), 12, ["cuda:0"]) == sharing
    assert workers.worker_count(scorer_type(model), 12, ["cpu"]) == 12


@pytest.mark.gpu
@with_a_card
@pytest.mark.parametrize("model", ["ngram_svr", "blend"])
@pytest.mark.usefixtures("every_product_on_the_gpu")
def test_a_cards_products_change_no_prediction(shop, model):
    assert predicted(shop, model, "cuda:0") == pytest.approx(
        predicted(shop, model, "cpu"), abs=1e-9
    )


@pytest.mark.gpu
@with_a_card
def test_a_cards_vectors_are_close_to_the_cpus(encoder):
    on_gpu, on_cpu = (embed(TEXTS, encoder, Hardware(1, each)) for each in ("cuda:0", "cpu"))
    assert np.sum(on_gpu * on_cpu, axis=1).min() > 0.99


@pytest.mark.gpu
@with_a_card
@pytest.mark.usefixtures("parser")
def test_networks_that_share_a_card_give_what_one_gives_alone(shop):
    paes = {"model": "paes", "tuning": "none", "settings": {"max_epochs": 2}}
    alone, shared = (shop.run(f"{jobs}", jobs, scorers={"paes": paes}) for jobs in (1, 4))
    assert shared.manifest.devices[0].startswith("cuda")
    assert shared.predictions.equals(alone.predictions)
