"""Every command and Python entry on a small and a large simulated input, in CPU seconds.

    python benchmarks/commands.py [small|large] [--only NAME ...] [--folder FOLDER] [--seed 1]

A command's time includes starting Python and writing its report. A Python entry's is that of a
call with the libraries loaded, and has no report unless the entry writes one.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import study
from study.data.simulated_answers import write_answers

# Prompts, responses to each, and rows in the tables of scores and ratings.
SIZES = {"small": (6, 300, 600), "large": (40, 1500, 100_000)}
GROWTH = "qwk ~ log(train_size) + (1 | prompt)"
CROSSED = "score ~ group + (1 | student) + (1 | rater)"
FACETS = "score ~ (1 | student) + (1 | rater)"
ANALYSIS = {"curve": {"kind": "curve"}, "growth": {"kind": "mixed_model", "formula": GROWTH}}


class Entry(NamedTuple):
    command: list[str] | None
    call: Callable[[], object] | None


def write_inputs(size: str, seed: int) -> None:
    prompts, each, rows = SIZES[size]
    rng, frames = np.random.default_rng(seed), []
    for prompt in range(prompts):
        answers = write_answers("ELA", each, rng.uniform(20, 90), rng)
        merit = 3 * answers.merit / answers.top_score
        h1, h2 = np.clip(np.rint(merit + rng.normal(0, 0.4, (2, each))), 0, 3).astype(int)
        texts = answers.texts(np.arange(each))
        frames.append(pd.DataFrame({"prompt": f"p{prompt}", "text": texts, "h1": h1, "h2": h2}))
    pd.concat(frames, ignore_index=True).to_csv("responses.csv", index_label="id")

    ability, n_raters = rng.normal(size=rows), max(6, rows // 1000)
    noisy = 1.5 + 0.8 * ability + rng.normal(0, 0.45, (4, rows))
    groups = rng.choice(list("abcd"), rows)
    h1, h2 = np.clip(np.rint(noisy[:2]), 0, 3).astype(int)
    scores = {"prompt": rng.integers(prompts // 2, size=rows), "group": groups, "h1": h1, "h2": h2}
    pd.DataFrame(scores | {"a": noisy[2], "b": noisy[3]}).to_csv("scores.csv", index_label="id")

    student = np.arange(rows) // 3
    rater = (rng.integers(n_raters, size=rows)[student] + np.arange(rows) % 3) % n_raters
    seen = 1.5 + ability[student] + rng.normal(0, 0.3, n_raters)[rater] + rng.normal(0, 0.5, rows)
    score = np.clip(np.rint(seen), 0, 3).astype(int)
    ratings = {"student": student, "rater": rater, "group": groups[student], "score": score}
    pd.DataFrame(ratings | {"passed": (score > 1).astype(int)}).to_csv("ratings.csv", index=False)

    columns = {"id": "id", "prompt": "prompt", "text": "text", "score": "h1", "second_score": "h2"}
    curve = {"test_size": each // 3, "train_sizes": [each // 12, each // 6, each // 3, each // 2]}
    design = {
        "corpora": {
            "c": {"path": "responses.csv", "columns": columns, "scale": {"min": 0, "max": 3}}
        },
        "sampling": {"curve": {"scheme": "nested", **curve}},
        "scorers": {"svr": {"model": "ngram_svr"}},
        "analysis": ANALYSIS,
    }
    YAML().dump(design, Path("design.yaml"))
    YAML().dump(ANALYSIS, Path("plan.yaml"))


def entries() -> dict[str, Entry]:
    """In an order in which each finds what it reads."""
    responses, ratings = pd.read_csv("responses.csv"), pd.read_csv("ratings.csv")
    scores, one = pd.read_csv("scores.csv"), responses[responses.prompt == "p0"]
    by_prompt = scores.groupby(scores.id % 50)[["h1", "h2", "a", "b"]].mean()
    roles = {"response": "student", "rater": "rater", "score": "score"}
    passed = CROSSED.replace("score", "passed")

    def entry(command: str, call: Callable[[], object] | None = None, formula: str = "") -> Entry:
        return Entry([formula if word == "F" else word for word in command.split()], call)

    return {
        "help": entry("--help"),
        "schema": entry("schema"),
        "init": entry("init responses.csv --out drafted.yaml"),
        "plan": entry("plan design.yaml", lambda: study.plan("design.yaml")),
        "splits": entry("splits design.yaml --out splits"),
        "run": entry("run design.yaml --out run", lambda: study.run("design.yaml", "run_python")),
        "run, finished": entry(
            "run design.yaml --out run", lambda: study.run("design.yaml", "run")
        ),
        "Run.open": Entry(None, lambda: study.Run.open("run").predictions),
        "analyze": entry(
            "analyze plan.yaml --results run --out analysed",
            lambda: study.analyze("plan.yaml", "run"),
        ),
        "advise": entry("advise run", lambda: study.advise("run")),
        "power": entry(
            "plan design.yaml --power --results run", lambda: study.power("design.yaml", "run")
        ),
        "train": entry(
            "train design.yaml --out saved", lambda: study.train("design.yaml", out="saved_python")
        ),
        "score": entry(
            "score saved responses.csv --out scored.csv",
            lambda: study.load("saved").score(responses),
        ),
        "scorer": Entry(
            None, lambda: study.scorer("ngram_svr").fit(one.text, one.h1).predict(one.text)
        ),
        "evaluate": entry(
            "evaluate scores.csv --human h1 --others h2 --system a --system b --scale 0,3 "
            "--id id --prompt prompt --group group --out evaluated",
            lambda: (
                study.evaluate(
                    scores,
                    **{"human": "h1", "system": ["a", "b"], "scale": (0, 3), "others": ["h2"]},
                    **{"id": "id", "prompt": "prompt", "groups": ["group"]},
                ).flags
            ),
        ),
        "fit, linear": entry(
            "fit ratings.csv F", lambda: study.lmer(CROSSED, ratings).anova(), CROSSED
        ),
        "fit, binomial": entry(
            "fit ratings.csv F --family binomial",
            lambda: study.glmer(passed, ratings, family="binomial").anova(),
            passed,
        ),
        "fit, ordinal": entry(
            "fit ratings.csv F --family ordinal",
            lambda: study.glmer(CROSSED, ratings, family="ordinal").anova(),
            CROSSED,
        ),
        "compare": Entry(
            None, lambda: study.compare(*(study.lmer(each, ratings) for each in (FACETS, CROSSED)))
        ),
        "raters": entry(
            "raters ratings.csv --response student --rater rater --score score --scale 0,3 "
            "--out rated",
            lambda: study.raters(ratings, scale=(0, 3), **roles).severity,
        ),
        "gstudy": entry(
            "gstudy ratings.csv F --size rater=1,2,3 --out generalized",
            lambda: study.gstudy(FACETS, ratings, object="student").d_study(rater=[1, 2, 3]),
            FACETS,
        ),
        "qwk": Entry(None, lambda: study.qwk(scores.h1, scores.h2)),
        "rank_correlation": Entry(None, lambda: study.rank_correlation(by_prompt.a, by_prompt.b)),
        "friedman": Entry(None, lambda: study.friedman(by_prompt)),
    }


def cpu_seconds(work: Callable[[], object]) -> float:
    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started = used()
    work()
    return used() - started


def time_entry(entry: Entry, warm_up: bool) -> list[str]:
    def command() -> None:
        words = [sys.executable, "-m", "study", *entry.command]
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)

    if warm_up and entry.call:
        entry.call()
        for written in Path().glob("*_python"):
            shutil.rmtree(written)
    return [
        f"{cpu_seconds(work):.2f}" if work else ""
        for work in (entry.command and command, entry.call)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(SIZES))
    parser.add_argument("--only", nargs="+", help="with the --folder of an earlier whole run")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    folder = (args.folder or Path(mkdtemp())).resolve()
    for size in args.sizes:
        (folder / size).mkdir(parents=True, exist_ok=True)
        os.chdir(folder / size)
        write_inputs(size, args.seed)
        print(f"| {size} | Command | Python |", flush=True)
        for name, entry in entries().items():
            if name in (args.only or [name]):
                print(
                    "", name, *time_entry(entry, size == args.sizes[0]), "", sep=" | ", flush=True
                )


if __name__ == "__main__":
    main()
