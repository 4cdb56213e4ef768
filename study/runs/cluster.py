"""Running tasks on dask.distributed. Texts travel with a task, and cells come back to be stored."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from typing import Any

from threadpoolctl import threadpool_limits

from study.errors import StudyError, missing_extra
from study.features.hardware import Hardware
from study.runs.cells import Cell
from study.runs.store import Scored, Store
from study.runs.tasks import Outcomes, Task, effort, failure_of, make_task, run_task, share_out

SECONDS_TO_CONNECT = 10
SECONDS_BETWEEN_COUNTS = 0.5
SECONDS_FOR_A_GPU = 30
TASKS_A_THREAD = 2  # In flight, so that only a few prompts' texts are in memory at once.

_one_at_a_time = threading.Lock()


@contextmanager
def connected(address: str, device: str) -> Iterator["Cluster"]:
    if not find_spec("distributed"):
        raise missing_extra("--cluster", "cluster")
    from distributed import Client

    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        remedy = "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        raise StudyError(f"No Dask scheduler answers at {address}: {error}", remedy) from None
    with client:
        cluster = Cluster(client, device)
        if device == "cuda":
            cluster.require_a_gpu()
        yield cluster


class Cluster:
    """Workers may join at any time, as they do from a batch queue, so none is counted only once."""

    def __init__(self, client: Any, device: str) -> None:
        self.client, self.device = client, device

    def outcomes(self, cells: list[Cell], store: Store) -> Iterator[Outcomes]:
        recipe, waiting = cells[0].recipe, deque(share_out(cells))
        # Unless it is told to, a scorer that only borrows a GPU does not leave every core idle.
        borrows = recipe.kind.borrows_device(recipe.settings, max(map(effort, cells)))
        running: dict[Any, list[str]] = {}
        finished: SimpleQueue[Any] = SimpleQueue()
        while waiting or running:
            threads, gpus = self._capacity()
            on_gpu = self.device == "cuda" and (recipe.kind.uses_device or borrows)
            on_gpu |= self.device == "auto" and gpus > 0 and recipe.kind.uses_device
            while waiting and len(running) < TASKS_A_THREAD * (gpus if on_gpu else threads):
                group = waiting.popleft()
                future = self._submit(group, on_gpu)
                running[future] = [cell.key for cell in group]
                future.add_done_callback(finished.put)
            try:
                future = finished.get(timeout=SECONDS_BETWEEN_COUNTS)
            except Empty:
                continue
            keys = running.pop(future)
            try:
                outcomes = future.result()
            except Exception as error:  # Such as a task that killed every worker that took it.
                outcomes = dict.fromkeys(keys, failure_of(error, recipe))
            for key, outcome in outcomes.items():
                if isinstance(outcome, Scored):
                    store.put(key, outcome)
            yield outcomes

    def require_a_gpu(self) -> None:
        """Waits for the first worker however long it is queued, and then a little for others."""
        self.client.wait_for_workers(1)
        deadline = time.monotonic() + SECONDS_FOR_A_GPU
        while not self._capacity()[1]:
            if time.monotonic() > deadline:
                remedy = (
                    "Start one worker for each GPU with --resources GPU=1, or use --device cpu."
                )
                raise StudyError("No worker of the cluster has a GPU.", remedy)
            time.sleep(SECONDS_BETWEEN_COUNTS)

    def _capacity(self) -> tuple[int, int]:
        """The threads and the GPUs of the workers that are there now."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        gpus = sum(int(each["resources"].get("GPU", 0)) for each in workers)
        return sum(each["nthreads"] for each in workers), gpus

    def _submit(self, group: list[Cell], on_gpu: bool) -> Any:
        trainer = group[0].trainer
        assert trainer is not None
        return self.client.submit(
            _run_remotely,
            _Parcel(make_task(group)),
            trainer.recipe.kind.version,
            trainer.resources,
            "cuda:0" if on_gpu else "cpu",
            resources={"GPU": 1} if on_gpu else None,
            pure=False,
        )


class _Parcel:
    """Keeps Dask from searching every text of a task for futures."""

    def __init__(self, task: Task) -> None:
        self.task = task


def _run_remotely(
    parcel: _Parcel, version: int, resources: dict[str, str], device: str
) -> Outcomes:
    recipe = parcel.task.trainings[0].recipe
    # The hash of someone's own scorer is left as it came, since its code may travel with the task.
    found = recipe.kind.version, resources | recipe.kind.resources(recipe.settings)
    if found != (version, resources):
        raise StudyError(f"The worker has {found} where this machine has {(version, resources)}.")
    # Networks seed a generator that a worker's threads would share.
    with nullcontext() if recipe.kind.releases_gil else _one_at_a_time, threadpool_limits(1):
        return run_task(parcel.task, None, Hardware(1, device))
