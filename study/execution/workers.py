"""Running a plan's pending cells on this machine's cores and GPUs."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor

import joblib
import psutil
from threadpoolctl import threadpool_limits

from study.errors import StudyError
from study.execution.cells import Cell
from study.execution.store import Store
from study.execution.tasks import (
    Outcomes,
    Task,
    effort,
    make_task,
    pool_of,
    release_scorer,
    run_task,
    share_out,
)
from study.progress import progress_bar
from study.scorers.contract import Hardware

CHARACTERS_A_WORD = 6
ATTEMPTS = 3


def run_cells(cells: Sequence[Cell], store: Store, jobs: int, device: str) -> None:
    """Fill in `scored` or `failure` for one scorer's cells."""
    recipe = cells[0].recipe
    devices = _devices(device) if recipe.kind.uses_device else ["cpu"]
    if recipe.kind.resources(recipe.settings):
        recipe.kind.fill_caches(pool_of(cells)[0], recipe.settings, Hardware(jobs, devices[0]))
    by_key: dict[str, list[Cell]] = {}
    for cell in cells:
        by_key.setdefault(cell.key, []).append(cell)
    workers = min(jobs, _room_for_workers(cells))

    with progress_bar(cells[0].scorer, sum(map(effort, cells))) as advance:
        for _ in range(ATTEMPTS):
            pending = [cell for cell, *_ in by_key.values() if not (cell.scored or cell.failure)]
            try:
                for outcomes in _outcomes(share_out(pending), store, workers, jobs, devices):
                    _record(outcomes, by_key, advance)
                return
            except BrokenExecutor:  # Most often the system ran out of memory.
                workers = max(workers // 2, min(workers, 2))  # One would be this process.
                stored = {cell.key: store.get(cell.key) for cell in pending if not cell.scored}
                _record({key: each for key, each in stored.items() if each}, by_key, advance)
    for cell in cells:
        if not (cell.scored or cell.failure):
            cell.failure = f"Worker processes were killed {ATTEMPTS} times before this cell ended."


def check_resources(cells: Sequence[Cell], device: str) -> None:
    """Refuse at the start what could only fail later."""
    if device not in ("auto", "cpu", "cuda"):
        raise StudyError(f"'{device}' is not a device.", "Choose from: auto, cpu, cuda.")
    if device == "cuda":
        _devices(device)
    total = psutil.virtual_memory().total
    for cell in cells:
        if _bytes_needed(cell) > total:
            raise StudyError(
                f"{cell.scorer} needs about {_bytes_needed(cell) / 1e9:,.0f} GB to train on "
                f"{len(cell.split.train):,} responses, and this machine has {total / 1e9:.0f} GB.",
                "Lower the training sizes, or set max_per_prompt.",
            )


def _outcomes(
    groups: list[list[Cell]], store: Store, workers: int, jobs: int, devices: list[str]
) -> Iterator[Outcomes]:
    if not groups:
        return
    on_gpus = devices != ["cpu"]
    workers = min(len(devices) if on_gpus else workers, len(groups))
    # A GPU gets its whole share as one job, so that no two workers ever meet on it.
    shares = (
        [groups[at::workers] for at in range(workers)]
        if workers > 1 and on_gpus
        else [[g] for g in groups]
    )
    calls = (
        joblib.delayed(_run_share)(
            [make_task(group) for group in share],
            store,
            Hardware(max(1, jobs // workers), devices[at % workers % len(devices)]),
        )
        for at, share in enumerate(shares)
    )
    threads = groups[0][0].recipe.kind.releases_gil and not on_gpus
    backend = (
        {"backend": "threading"} if threads else {"backend": "loky", "inner_max_num_threads": 1}
    )
    # One BLAS thread in every worker, so that results do not depend on --jobs.
    with threadpool_limits(1), joblib.parallel_config(**backend):
        try:
            yield from joblib.Parallel(
                workers, return_as="generator_unordered", batch_size=1, max_nbytes=None
            )(calls)
        finally:
            release_scorer()


def _run_share(tasks: list[Task], store: Store, hardware: Hardware) -> Outcomes:
    return {key: each for task in tasks for key, each in run_task(task, store, hardware).items()}


def _record(
    outcomes: Outcomes, by_key: dict[str, list[Cell]], advance: Callable[[int], None]
) -> None:
    for key, outcome in outcomes.items():
        for cell in by_key[key]:
            cell.scored, cell.failure = (
                (None, outcome) if isinstance(outcome, str) else (outcome, "")
            )
            advance(effort(cell))


def _devices(device: str) -> list[str]:
    from study.scorers.neural.devices import resolve

    return resolve(device)


def _bytes_needed(cell: Cell) -> float:
    assert cell.trainer is not None
    train, test, words = cell.split.train, cell.split.test, cell.responses.words
    characters = CHARACTERS_A_WORD * float(words[train].sum() + words[test].sum())
    return cell.trainer.recipe.kind.bytes_needed(len(train), len(test), characters)


def _room_for_workers(cells: Sequence[Cell]) -> int:
    return max(1, int(psutil.virtual_memory().available / (max(map(_bytes_needed, cells)) + 3e8)))
