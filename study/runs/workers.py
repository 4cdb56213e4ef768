"""Running tasks on this machine's cores and GPUs."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor

import joblib
from threadpoolctl import threadpool_limits

from study.features.hardware import Hardware, resolve
from study.runs.cells import Cell
from study.runs.memory import room_for_workers
from study.runs.store import Store
from study.runs.tasks import (
    Outcomes,
    Task,
    make_task,
    pool_of,
    release_scorer,
    run_task,
    share_out,
)
from study.scorers.contract import Scorer

ATTEMPTS = 3


class ThisMachine:
    def __init__(self, jobs: int | None, device: str) -> None:
        self.jobs, self.device = joblib.cpu_count() if jobs in (None, -1) else jobs, device
        if device == "cuda":
            resolve(device)  # Refused at the start if there is none.

    def outcomes(self, cells: list[Cell], store: Store) -> Iterator[Outcomes]:
        recipe = cells[0].recipe
        devices = recipe.devices(self.device, max(len(cell.split.train) for cell in cells))
        if recipe.kind.resources(recipe.settings):
            hardware = Hardware(self.jobs, devices[0])
            recipe.kind.fill_caches(pool_of(cells)[0], recipe.settings, hardware)
        return self._surviving_kills(cells, store, devices)

    def _surviving_kills(
        self, cells: list[Cell], store: Store, devices: list[str]
    ) -> Iterator[Outcomes]:
        workers = min(self.jobs, room_for_workers(cells))
        pending, fruitless = {cell.key: cell for cell in cells}, 0
        while pending and fruitless < ATTEMPTS:
            before, groups = len(pending), share_out(pending.values())
            try:
                for outcomes in _outcomes(groups, store, workers, self.jobs, devices):
                    for key in outcomes:
                        del pending[key]
                    yield outcomes
            except BrokenExecutor:  # Most often the system ran out of memory.
                workers = max(workers // 2, min(workers, 2))  # One would be this process.
                stored: Outcomes = {key: found for key in pending if (found := store.get(key))}
                pending = {key: cell for key, cell in pending.items() if key not in stored}
                fruitless = fruitless + 1 if len(pending) == before else 0
                yield stored
        yield dict.fromkeys(pending, f"Workers were killed {ATTEMPTS} times in a row.")


def worker_count(kind: type[Scorer], most: int, devices: list[str]) -> int:
    return min(most, kind.fits_on_a_gpu * len(devices)) if _on_gpus(kind, devices) else most


def _on_gpus(kind: type[Scorer], devices: list[str]) -> bool:
    """Whether it trains there, and does not only borrow one."""
    return kind.uses_device and devices != ["cpu"]


def _outcomes(
    groups: list[list[Cell]], store: Store, workers: int, jobs: int, devices: list[str]
) -> Iterator[Outcomes]:
    kind = groups[0][0].recipe.kind
    workers = min(worker_count(kind, workers, devices), len(groups))
    # With several GPUs, each worker gets its whole share as one job, and so stays on its card.
    shares = [[group] for group in groups]
    if workers > 1 and len(devices) > 1:
        shares = [groups[at::workers] for at in range(workers)]
    calls = (
        joblib.delayed(_run_share)(
            [make_task(group) for group in share],
            store,
            Hardware(max(1, jobs // workers), devices[at % workers % len(devices)]),
        )
        for at, share in enumerate(shares)
    )
    # Networks on a GPU seed a generator that threads would share.
    threads = kind.releases_gil and not _on_gpus(kind, devices)
    processes = {"backend": "loky", "inner_max_num_threads": 1}
    backend = {"backend": "threading"} if threads else processes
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
