"""How often the 95% intervals of `study.evaluate` cover the truth.

Each prompt's pairs of ratings in ASAP-SAS are the population, and samples are drawn from it with
replacement. With --simulated, the population has two raters, an unrounded system and two groups.
"""

import csv
from pathlib import Path

import click
import numpy as np
import pandas as pd

import study
from study.evaluation.agreement import WITH_INTERVALS


def rater_pairs(data: Path, prompt: int) -> pd.DataFrame:
    path = data / "asap_sas" / "train_rel_2.tsv"
    frame = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, encoding="latin-1")
    pairs = frame.loc[frame.EssaySet == prompt, ["Score1", "Score2"]]
    return pairs.set_axis(["h1", "m"], axis=1)


def simulated(rng: np.random.Generator, n: int = 400_000) -> pd.DataFrame:
    ability, minority = rng.normal(1.4, 0.9, n), rng.random(n) < 0.2
    h1, h2 = np.clip(np.rint(ability + rng.normal(0, 0.35, (2, n))), 0, 3)
    system = 0.3 + 0.8 * ability - 0.1 * minority + rng.normal(0, 0.4, n)
    return pd.DataFrame({"h1": h1, "h2": h2, "m": system, "minority": minority})


def estimates(frame: pd.DataFrame) -> pd.Series:
    more = {"others": "h2", "groups": "minority"} if "h2" in frame else {}
    result = study.evaluate(frame, human="h1", system="m", scale=(0, 3), **more)
    row = result.summary.iloc[0]
    if more:
        group = result.subgroups.iloc[-1][["smd", "smd_low", "smd_high"]]
        row = pd.concat([row, group.add_prefix("subgroup_")])
    return row


def report(name: str, population: pd.DataFrame, statistics: list[str], draws: int, seed: int):
    truth, rng = estimates(population), np.random.default_rng(seed)
    for n in (150, 800):
        rows = pd.DataFrame(
            estimates(population.sample(n, replace=True, random_state=rng)) for _ in range(draws)
        )
        for each in statistics:
            covered = (rows[f"{each}_low"] <= truth[each]) & (truth[each] <= rows[f"{each}_high"])
            click.echo(f"{name}  n = {n}  {each} {truth[each]:.3f}  covered {covered.mean():.1%}")


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Holds asap_sas/.")
@click.option("--prompt", "prompts", type=int, multiple=True, default=(3, 6))
@click.option("--simulated", "simulate", is_flag=True)
@click.option("--draws", default=2000)
@click.option("--seed", default=1)
def main(data: Path | None, prompts: tuple[int], simulate: bool, draws: int, seed: int) -> None:
    if not (data or simulate):
        raise click.UsageError("Give --data or --simulated.")
    for prompt in prompts if data else ():
        report(f"prompt {prompt}", rater_pairs(data, prompt), ["qwk"], draws, seed)
    if simulate:
        population = simulated(np.random.default_rng(seed))
        report("simulated", population, [*WITH_INTERVALS, "subgroup_smd"], draws, seed)


if __name__ == "__main__":
    main()
