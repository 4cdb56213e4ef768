"""The cost of all essay features from an empty cache, beside the cost of parsing alone.

Times are CPU seconds on one thread, with the models already loaded. Embedding is timed apart.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import click
import numpy as np
import spacy
from threadpoolctl import threadpool_limits

from study.data.responses import load_corpus
from study.data.spec import CorpusSpec
from study.features.adherence import adherence
from study.features.annotation import DEFAULT_PARSER, fill_annotations
from study.features.encoders import DEFAULT_ENCODER
from study.features.hardware import Hardware
from study.features.measurements import Measurements

WARM_UP = 20


@click.command(help=__doc__)
@click.argument("reader", type=click.Choice(["asap_aes", "ellipse", "persuade"]))
@click.argument("folder")
@click.option("--essays", default=600, show_default=True)
@click.option("--embed", is_flag=True, help="Also time the prompt-adherence features.")
def main(reader: str, folder: str, essays: int, embed: bool) -> None:
    corpus = load_corpus(reader, CorpusSpec(reader=reader, path=folder), Path(), 1, [])
    rows = np.random.default_rng(1).permutation(corpus.responses.index)[: essays + WARM_UP]
    warm_up, texts = corpus.texts(rows[:WARM_UP]), corpus.texts(rows[WARM_UP:])
    stock = spacy.load(DEFAULT_PARSER, exclude=["ner"])
    steps = {
        "stock spaCy": lambda texts: list(stock.pipe(texts, batch_size=16)),
        "our parse": fill_annotations,
        "features": lambda texts: Measurements(texts, DEFAULT_PARSER),
        "reading them again": lambda texts: Measurements(texts, DEFAULT_PARSER),
    }
    if embed:
        steps["adherence"] = lambda texts: adherence(
            texts, ["A prompt."] * len(texts), DEFAULT_PARSER, DEFAULT_ENCODER, Hardware()
        )
    words, took = sum(len(text.split()) for text in texts), {}
    with TemporaryDirectory() as cache, threadpool_limits(1):
        os.environ["STUDY_CACHE"] = cache
        for name, step in steps.items():
            step(warm_up)
            start = process_time()
            step(texts)
            took[name] = process_time() - start
            print(f"{name:20}{took[name]:8.2f} s{words / took[name]:12,.0f} words/s")
    total = took["our parse"] + took["features"]
    for name in ("stock spaCy", "our parse"):
        print(f"Our parse and features together cost {total / took[name]:.2f}x {name}.")


if __name__ == "__main__":
    main()
