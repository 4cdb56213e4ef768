"""`study evaluate` beside RSMTool's `rsmeval`, from the command line to the finished report.

Both get the same simulated file with two raters and one grouping variable. RSMTool 12 needs an
environment of its own: pip install rsmtool==12.0.0 "pandas<2.2" "scipy<1.14" "statsmodels<0.15"
"matplotlib<3.10" "ipython<9" "ipykernel<7" "pyarrow<17".
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

OURS = "evaluate scores.csv --id id --human h1 --others h2 --system m --scale 1,6 --group l1"
THEIRS = {
    "experiment_id": "bench",
    "predictions_file": "scores.csv",
    "id_column": "id",
    "human_score_column": "h1",
    "second_human_score_column": "h2",
    "system_score_column": "m",
    "subgroups": ["l1"],
    "trim_min": 1,
    "trim_max": 6,
}


def scores(n: int) -> pd.DataFrame:
    rng = np.random.default_rng(n)
    ability = rng.normal(3.5, 1, n)
    h1, h2 = np.clip(np.rint(ability + rng.normal(0, 0.5, (2, n))), 1, 6).astype(int)
    system = 0.7 + 0.8 * ability + rng.normal(0, 0.45, n)
    groups = rng.choice(list("ABCD"), n, p=[0.5, 0.25, 0.15, 0.1])
    return pd.DataFrame({"id": np.arange(n), "h1": h1, "h2": h2, "m": system, "l1": groups})


def timed(command: list[str], folder: str) -> np.ndarray:
    """CPU seconds, with those of any notebook kernel, and seconds on the clock."""

    def now() -> np.ndarray:
        return np.array([sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()])

    path = f"{Path(command[0]).parent}{os.pathsep}{os.environ['PATH']}"
    start = now()
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True)
    if done.returncode:
        raise click.ClickException(done.stderr.decode()[-3000:])
    return now() - start


@click.command(help=__doc__)
@click.argument("rsmeval", type=click.Path(exists=True, path_type=Path))
@click.option("--rows", "sizes", type=int, multiple=True, default=(200, 100_000))
@click.option("--repeats", default=1, help="The fastest counts.")
def main(rsmeval: Path, sizes: tuple[int], repeats: int) -> None:
    commands = {
        "study": [sys.executable, "-m", "study", *OURS.split(), "--out", "ours"],
        "rsmeval": [str(rsmeval.absolute()), "run", "--force", "config.json", "theirs"],
    }
    for n in sizes:
        with TemporaryDirectory() as folder:
            scores(n).to_csv(Path(folder, "scores.csv"), index=False)
            Path(folder, "config.json").write_text(json.dumps(THEIRS))
            ours, theirs = (
                np.min([timed(command, folder) for _ in range(repeats)], axis=0)
                for command in commands.values()
            )
            our_qwk = pd.read_csv(Path(folder, "ours/tables/summary.csv")).qwk[0]
            their_table = pd.read_csv(Path(folder, "theirs/output/bench_eval.csv"), index_col=0)
        for clock, us, them in zip(["CPU", "wall"], ours, theirs, strict=True):
            click.echo(
                f"{n:,} rows, {clock}: study {us:.2f} s, rsmeval {them:.2f} s, {them / us:.1f}×"
            )
        click.echo(
            f"  QWK: study {our_qwk:.9f}, rsmeval {their_table.wtkappa['raw_trim_round']:.9f}"
        )


if __name__ == "__main__":
    main()
