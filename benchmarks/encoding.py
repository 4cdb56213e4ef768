"""Encoding beside sentence-transformers' `encode`, in elapsed time, and how far the vectors differ.

    python benchmarks/encoding.py DATA [--encoder NAME] [--threads 1] [--device cpu] [--share 1]

DATA holds asap_sas and asap_aes. Both sides have their model loaded, and read as much of a text as
the encoder's window holds. Our time includes storing the vectors in an empty cache.
"""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from sentence_transformers import SentenceTransformer

from study.features.embeddings import embed
from study.features.encoders import DEFAULT_ENCODER, find_encoder
from study.features.hardware import Hardware


def compare(label: str, texts: list[str], encoder: str, hardware: Hardware) -> None:
    found = find_encoder(encoder)
    stock = SentenceTransformer(found.source, revision=found.revision, device=hardware.device)
    torch.set_num_threads(hardware.threads)
    with TemporaryDirectory() as cache:
        os.environ["STUDY_CACHE"] = cache
        embed(["To warm up."], encoder, hardware)
        stock.encode(["To warm up."])
        times = [time.perf_counter()]
        ours = embed(texts, encoder, hardware)
        times.append(time.perf_counter())
        theirs = stock.encode(texts, normalize_embeddings=True)
        times.append(time.perf_counter())
    cut = stock.tokenizer(texts, truncation=True, max_length=stock.max_seq_length)["input_ids"]
    our_rate, their_rate = sum(map(len, cut)) / np.diff(times)
    cosine = np.mean(np.sum(ours * theirs, axis=1))
    print(
        f"{label}: {our_rate:,.0f} tokens a second against {their_rate:,.0f}, "
        f"{our_rate / their_rate:.1f} times as fast; cosine {cosine:.4f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--share", type=float, default=1, help="of 1,000 answers and 200 essays")
    args = parser.parse_args()
    answers = pd.read_csv(args.data / "asap_sas/train_rel_2.tsv", sep="\t").EssayText
    essays = next((args.data / "asap_aes").glob("training_set_rel3.tsv*"))
    essays = pd.read_csv(essays, sep="\t", encoding="latin-1").essay
    for label, texts, n in (("Short answers", answers, 1000), ("Essays", essays, 200)):
        some = texts.drop_duplicates().sample(round(args.share * n), random_state=0).tolist()
        compare(label, some, args.encoder, Hardware(args.threads, args.device))


if __name__ == "__main__":
    main()
