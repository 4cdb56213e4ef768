"""A saved scorer, in a new process with no cache and no training file, is the one in memory."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import study
from study.data.pool import Prompt
from study.features.hardware import Hardware
from study.metrics.scale import Scale
from study.scorers import held_out
from study.scorers.registry import BUILT_IN
from study.scorers.trained import Trained

BRIEF = {"max_epochs": 1, "filters": 4, "lstm_units": 4}
WORDS = BRIEF | {"word_vectors": "random"}
SCORE_ALL = """
import sys, study
for folder in sys.argv[1:]:
    study.load(folder, jobs=1).score_file("new.csv", f"{folder}.csv", scale=(0, 3))
"""


def tiny_settings(encoder):
    return {
        "ngram_svr": {"features": ["char_ngrams", "word_ngrams", "dependencies", "length"]},
        "blend": {"encoder": encoder, "second_encoder": encoder},
        "fb_rf": {"trees": 5},
        "fb_svr": {},
        "fb_nn": {"max_epochs": 1, "encoder": encoder, "threshold": 0.2},
        "hi_att": BRIEF | {"encoder": encoder},
        "aes_aug": WORDS,
        "paes": BRIEF,
        "cts": BRIEF,
        "protact": WORDS,
        "transfer": {"encoder": encoder},
        "finetune": {"encoder": encoder, "max_epochs": 1, "learning_rate": 0.003},
    }


@pytest.mark.filterwarnings("ignore::study.deployment.scoring.ScoringWarning")
def test_every_scorer_is_the_same_in_a_new_process(shop, parser, tiny_encoder, monkeypatch):
    settings = tiny_settings(str(tiny_encoder))
    assert {*settings, "llm"} == {*BUILT_IN}  # A prompted model has a test of its own.
    training = shop.answers(["a", "b"], 24)
    new = shop.answers(["b", "new"], 12, seed=5).drop(columns=["H1", "H2"])
    new.loc[:2, "Answer"] = ["", "Zebras, über alles!", training.Answer[30]]
    shop.save(training)
    shop.save(new, "new.csv")
    in_memory, save = [], Trained.save
    monkeypatch.setattr(Trained, "save", lambda *given: in_memory.append(given[0]) or save(*given))
    # Calibration moves no prediction, and its folds would treble the time.
    monkeypatch.setattr(held_out, "_cross_validated", lambda _, __, sample, *rest: sample.scores)
    for model, keys in settings.items():
        design = shop.design(
            corpora={"quiz": shop.corpus(traits=["H2"])},
            sampling={"s": {"scheme": "leave_prompts_out"}},
            scorers={model: {"model": model, "tuning": "none", **keys}},
        )
        study.train(design, out=shop.folder / model, data=shop.folder, jobs=1)
    (shop.folder / "responses.csv").unlink()
    environment = os.environ | {"STUDY_CACHE": str(shop.folder / "empty")}
    command = [sys.executable, "-c", SCORE_ALL, *settings]
    subprocess.run(command, cwd=shop.folder, env=environment, check=True)
    for model, trained in zip(settings, in_memory, strict=True):
        prompts = {"b": trained.pool.prompts[1], "new": Prompt("new", "new", Scale(0, 3))}
        expected = np.concatenate(
            [
                trained.predict(rows.Answer.tolist(), prompts[title], Hardware()).scores
                for title, rows in new.groupby("Item")
            ]
        )
        assert np.ptp(expected) > 0, model
        found = pd.read_csv(shop.folder / f"{model}.csv").predicted
        assert found.tolist() == pytest.approx(expected, abs=1e-5), model
        for path in filter(os.path.isfile, (shop.folder / model).rglob("*")):
            assert b"light." not in path.read_bytes()
            assert path.suffix in (".json", ".npz", "")
