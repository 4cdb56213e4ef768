"""Every GPU test, then each kind of GPU work beside the CPU's time for it, within ten minutes.

    python benchmarks/gpu.py

It needs the `nlp`, `neural` and `test` extras, spaCy's English model and the default encoder. All
its texts are simulated. `--device cpu --share 0.1` tries the script itself where there is no GPU.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np

import study
from study.data.simulated_answers import write_answers
from study.features import products
from study.features.embeddings import embed
from study.features.encoders import DEFAULT_ENCODER
from study.features.gram import Overlaps
from study.features.hardware import Hardware, resolve
from study.features.shared_gram import content_features

MOST_SECONDS, SECONDS_FOR_TESTS = 590, 240
Work = Callable[[str], object]  # Given a device.


def simulated(n: int, words: int) -> tuple[list[str], np.ndarray]:
    answers = write_answers("Science", n, words, np.random.default_rng(words))
    return answers.texts(np.arange(n)), answers.merit.round()


def on_every_core(device: str) -> Hardware:
    return Hardware(joblib.cpu_count(), device)


def embedding(texts: list[str], device: str) -> None:
    with TemporaryDirectory() as cache:
        kept, os.environ["STUDY_CACHE"] = os.environ["STUDY_CACHE"], cache
        embed(texts, DEFAULT_ENCODER, on_every_core(device))
        os.environ["STUDY_CACHE"] = kept


def gram(sets: object, n: int, device: str) -> None:
    Overlaps(sets, np.arange(n), on_every_core(device)).among_reference()


def fitting(model: str, texts: list[str], scores: np.ndarray, settings: dict, device: str) -> None:
    study.scorer(model, device=device.partition(":")[0], **settings).fit(texts, scores)


def eight_networks(responses: int, jobs: int, device: str) -> None:
    design = {
        "corpora": {"s": {"reader": "simulated", "size": {"prompts": 8, "responses": responses}}},
        "sampling": {"new": {"scheme": "leave_prompts_out"}},
        "scorers": {"paes": {"model": "paes", "tuning": "none", "max_epochs": 2}},
    }
    with TemporaryDirectory() as out:
        study.run(design, out, jobs=jobs, device=device.partition(":")[0], report=False)


def cases(share: float) -> Iterator[tuple[str, Work]]:
    for n, words in ((round(2000 * share), 40), (round(400 * share), 200)):
        yield f"Embedding {n:,} texts of {words} words", partial(embedding, simulated(n, words)[0])
    sizes = [round(n * share) for n in (1000, 4000, 12_000)]
    sets = content_features(simulated(sizes[-1], 200)[0], ["char_ngrams", "word_ngrams"], "")
    for n in sizes:
        yield f"Shared n-grams of {n:,} texts", partial(gram, sets, n)
        rows = np.random.default_rng(0).random((n, 1536))
        yield f"Kernel products of {n:,} texts", partial(products.inner_products, rows, rows)
    few = simulated(round(200 * share), 40)
    yield "An epoch of fine-tuning", partial(fitting, "finetune", *few, {"max_epochs": 1})
    for jobs in (1, 4):
        yield f"Eight networks, {jobs} at once", partial(eight_networks, round(400 * share), jobs)


def seconds(work: Work, device: str) -> float:
    """The second of two runs, so that loading and compiling are left out."""
    work(device)
    started = time.perf_counter()
    work(device)
    return time.perf_counter() - started


def time_cases(device: str, share: float) -> None:
    products.FEWEST_MULTIPLICATIONS = products.FEWEST_BIT_COMPARISONS = 0
    print("| Work | CPU, s | GPU, s | Ratio |\n|---|--:|--:|--:|", flush=True)
    for name, work in cases(share):
        cpu, gpu = seconds(work, "cpu"), seconds(work, device)
        print(f"| {name} | {cpu:.3f} | {gpu:.3f} | {cpu / gpu:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--share", type=float, default=1, help="of each case's usual size")
    parser.add_argument("--timings-only", action="store_true", help="with no tests and no limit")
    args, started = parser.parse_args(), time.monotonic()
    device = resolve(args.device)[0]
    if args.timings_only:
        with TemporaryDirectory() as cache:
            os.environ["STUDY_CACHE"] = cache
            return time_cases(device, args.share)
    tests = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", Path(__file__).parents[1] / "tests"]
    timings = [sys.executable, *sys.argv, "--timings-only"]
    failed = False
    for command, deadline in ((tests, SECONDS_FOR_TESTS), (timings, MOST_SECONDS)):
        try:
            left = deadline - (time.monotonic() - started)
            failed |= subprocess.run(command, timeout=left).returncode != 0
        except subprocess.TimeoutExpired:
            print(f"Stopped at {deadline} s, before it had finished.", flush=True)
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
