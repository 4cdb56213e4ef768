"""Large matrix products, on a GPU when they are large enough to repay the trip."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

# Estimates, not yet measured on a GPU. `benchmarks/gpu.py` shows where a card begins to pay.
FEWEST_MULTIPLICATIONS = 1e10
FEWEST_BIT_COMPARISONS = 5e11  # A CPU makes 64 or more of these at a stroke.
FEWEST_RESPONSES = 4000  # A smaller training sample is not worth importing torch for.


def on_gpu(left: NDArray[Any], right: NDArray[Any], device: str) -> NDArray[Any] | None:
    """`left @ right.T`, or None if the card has no room for it."""
    import torch

    with suppress(torch.cuda.OutOfMemoryError):
        there = (torch.tensor(each, device=device) for each in (left, right))
        return multiplied(*there).cpu().numpy()
    return None


def multiplied(left: "Tensor", right: "Tensor") -> "Tensor":
    """Products of whole numbers are exact, even where TensorFloat-32 has been switched on."""
    if left.is_floating_point():
        return left.double() @ right.double().T
    return (left.float() @ right.float().T).int()


def inner_products(left: NDArray[Any], right: NDArray[Any], device: str) -> NDArray[Any]:
    """Of each row of `left` with each row of `right`."""
    pays = device != "cpu" and left.size * len(right) >= FEWEST_MULTIPLICATIONS
    products = on_gpu(left, right, device) if pays else None
    return left @ right.T if products is None else products
