"""The tuned n-gram SVR beside scikit-learn, on the same model and grid, in CPU time after imports.

    python benchmarks/svr.py DATA YARDSTICK expert|plain|large

DATA holds asap_sas/ and asap_aes/. YARDSTICK is a script that fits the model with stock libraries:
`plain` is GridSearchCV over SVR, and `expert` is libsvm on one sliced Gram matrix. Our time
includes reading the file and storing every cell.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import study


def design(file: Path, sizes: list[int], test: int, top: int, prompts: list[int] | None) -> dict:
    columns = {"prompt": "EssaySet", "text": "EssayText", "score": "Score1"}
    corpus = {"path": str(file), "columns": columns, "scale": {"min": 0, "max": top}}
    return {
        "corpora": {"data": corpus | ({"prompts": prompts} if prompts else {})},
        "sampling": {"curve": {"scheme": "nested", "test_size": test, "train_sizes": sizes}},
        "scorers": {"svr": {"model": "ngram_svr"}},
    }


def one_large_prompt(data: Path, file: Path) -> None:
    """10,800 ASAP essays as if they answered one prompt, with scores put on 0 to 4."""
    essays = pd.read_csv(data / "asap_aes/training_set_rel3.tsv.gz", sep="\t", quoting=3)
    share = essays.groupby("essay_set").domain1_score.transform(lambda s: s / s.max())
    table = pd.DataFrame({"EssaySet": 1, "Score1": (4 * share).round(), "EssayText": essays.essay})
    table.sample(10_800, random_state=0).astype({"Score1": int}).to_csv(file, sep="\t", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("yardstick")
    parser.add_argument("case", choices=["expert", "plain", "large"])
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--ours-only", action="store_true")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        file = answers = args.data / "asap_sas/train_rel_2.tsv"
        sizes, test, prompts = [100, 200, 400, 800], 400, [1] if args.case == "plain" else None
        if args.case == "large":
            file, sizes, test = (
                Path(scratch, "large.tsv"),
                [400, 800, 1200, 2000, 5000, 10_000],
                800,
            )
            one_large_prompt(args.data, file)
        # A tiny run loads the libraries and the compiled code.
        study.run(design(answers, [20], 20, 3, [2]), f"{scratch}/warm", jobs=1, report=False)
        started = time.process_time()
        ours = design(file, sizes, test, 4, prompts)
        run = study.run(ours, f"{scratch}/timed", jobs=args.jobs, report=False)
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"study: {seconds:.2f} CPU s, {len(run.results)} cells, peak {peak:.2f} GB")
        if args.ours_only:
            return
        method = "plain" if args.case == "plain" else "expert"
        options = ["--test", test, "--sizes", *sizes, *(["--prompts", *prompts] if prompts else [])]
        command = [sys.executable, args.yardstick, method, file, *options]
        printed = subprocess.check_output(list(map(str, command)), text=True)
    theirs = float(printed.splitlines()[-1].split()[1])
    print(f"{method}: {theirs:.1f} CPU s, {theirs / seconds:.1f} times as long")


if __name__ == "__main__":
    main()
