"""The cores and device that work may use, and how a network's run there is made repeatable."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

from study.errors import StudyError, missing_extra, require_known

CHOICES = ("auto", "cpu", "cuda")
AMD_DRIVER = "/dev/kfd"  # PyTorch calls those cards CUDA too.


@dataclass(frozen=True)
class Hardware:
    threads: int = 1
    device: str = "cpu"  # As torch spells it, once `auto` has been resolved.

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]


def require_torch(need: str) -> None:
    if find_spec("torch") is None:
        raise missing_extra(need, "neural")


def resolve(device: str) -> list[str]:
    """The devices that workers take: one for each GPU, or the CPU alone."""
    require_known([device], CHOICES, "'{}' is not a device.")
    if device == "cpu" or (device == "auto" and not _may_have_a_gpu()):
        return ["cpu"]
    require_torch("--device cuda")
    import torch

    if torch.cuda.is_available():
        return [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if device == "auto":
        return ["cpu"]
    reason = "finds no GPU" if torch.version.cuda else "was built without CUDA"
    raise StudyError(
        f"--device cuda needs a GPU, but PyTorch {torch.__version__} {reason}.",
        "Use --device cpu or auto, or check the NVIDIA driver and install a CUDA build of PyTorch.",
    )


def _may_have_a_gpu() -> bool:
    """Asking torch takes seconds if it is not yet imported, so look for a driver first."""
    if find_spec("torch") is None:
        return False
    if "torch" in sys.modules or os.path.exists(AMD_DRIVER):
        return True
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def configure(device: str) -> None:
    """Call before any work on a device: torch reads this once, at its first matrix product."""
    if device.startswith("cuda"):
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")


@contextmanager
def repeatable(device: str, seed: int = 0) -> Iterator[None]:
    """Seeded, deterministic torch inside the block; the caller's state is put back after it."""
    import torch
    from threadpoolctl import threadpool_limits

    configure(device)
    with ExitStack() as stack:
        gpus = [torch.device(device)] if device.startswith("cuda") else []
        stack.enter_context(torch.random.fork_rng(devices=gpus))
        torch.default_generator.manual_seed(seed)
        # Threads change the order of sums, which would make results depend on --jobs.
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1, "blas"))
        if gpus:
            with torch.cuda.device(device):  # Dropout draws there.
                torch.cuda.manual_seed(seed)
            stack.callback(
                torch.use_deterministic_algorithms,
                torch.are_deterministic_algorithms_enabled(),
                warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
            )
            torch.use_deterministic_algorithms(True)
            stack.enter_context(
                torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
            )
        yield
