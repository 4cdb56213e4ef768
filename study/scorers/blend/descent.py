"""A small network's forward pass and its training, compiled.

Each detector keeps its best match among a response's word pieces. So the gradient reaches one
piece for each detector, and the backward pass costs almost nothing.
"""

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from study.compiling import compiled
from study.data.pool import Rows
from study.metrics.scale import Singles
from study.scorers.adamw import AdamW, update
from study.scorers.blend.constants import BlendConstants

# The detectors' patterns; their output; and the cuts between scores. The output's rows are the
# biases, the weights that all cuts share, and what each cut adds to those.
Weights = tuple[Singles, Singles, Singles]


@compiled(fastmath=True)
def _matches(pieces: Singles, columns: Singles) -> tuple[Singles, NDArray[np.int32]]:
    """Each detector's best match, and the piece that gave it."""
    products = pieces @ columns
    best, where = products[0].copy(), np.zeros(columns.shape[1], np.int32)
    for piece in range(1, len(products)):
        for at in range(len(best)):
            better = products[piece, at] > best[at]
            where[at] = np.int32(piece) if better else where[at]
            best[at] = products[piece, at] if better else best[at]
    return best, where


@compiled(fastmath=True)
def _passed(
    best: Singles, output: Singles, cuts: Singles, typical_match: float
) -> tuple[Singles, Singles, Singles]:
    """The chance of passing each cut, then each detector's firing and its slope."""
    excess = best + output[0] - float32(typical_match)
    damping = float32(1) / np.sqrt(float32(1) + excess * excess)
    firing = excess * damping
    sums = (output[1:] * firing).sum(axis=1)
    chances = float32(1) / (float32(1) + np.exp(-sums[0] - sums[1:] - cuts))
    return chances, firing, damping * damping * damping


@compiled(fastmath=True)
def share_passed(
    pieces: Singles, starts: Rows, rows: Rows, network: Weights, constants: BlendConstants
) -> NDArray[np.float64]:
    """The expected share of the cuts that each response passes."""
    patterns, output, cuts = network
    columns, shares = np.ascontiguousarray(patterns.T), np.empty(len(rows))
    for at, row in enumerate(rows):
        best, _ = _matches(pieces[starts[row] : starts[row + 1]], columns)
        shares[at] = _passed(best, output, cuts, constants.typical_match)[0].mean()
    return shares


@compiled(fastmath=True)
def descend(
    pieces: Singles,
    starts: Rows,
    targets: Singles,
    weights: Singles,
    batches: Rows,
    network: Weights,
    constants: BlendConstants,
) -> None:
    """AdamW on the cuts' cross-entropy, in place."""
    patterns, output, cuts = network
    # Each holds a gradient and its two running moments.
    of_patterns = np.zeros((3, *patterns.shape), float32)
    of_output = np.zeros((3, *output.shape), float32)
    of_cuts = np.zeros((3, len(cuts)), float32)
    steps, (beta1, beta2, eps, _) = len(batches), constants.adam
    for step in range(1, steps + 1):
        columns = np.ascontiguousarray(patterns.T)
        for row in batches[step - 1]:
            own = pieces[starts[row] : starts[row + 1]]
            best, where = _matches(own, columns)
            chances, firing, slopes = _passed(best, output, cuts, constants.typical_match)
            errors = weights[row] * (chances - targets[row])
            of_cuts[0] += errors
            pulls = np.zeros(len(patterns), float32)
            for cut, error in enumerate(errors):
                for at in range(len(patterns)):
                    pulls[at] += error * (output[1, at] + output[2 + cut, at]) * slopes[at]
                    of_output[0, 1, at] += error * firing[at]
                    of_output[0, 2 + cut, at] += error * firing[at]
            for at, pull in enumerate(pulls):
                of_output[0, 0, at] += pull
                gradient, piece = of_patterns[0, at], own[where[at]]
                for column in range(len(piece)):
                    gradient[column] += pull * piece[column]
        rise, fall = step / constants.warm_up, (steps + 1 - step) / (1 - constants.warm_up)
        rate = constants.peak_rate * min(rise, fall) / steps
        for values, state, speed, decay in (
            (patterns.ravel(), of_patterns.reshape(3, -1), 1.0, constants.pattern_decay),
            (output.ravel(), of_output.reshape(3, -1), 1.0, constants.output_decay),
            (cuts, of_cuts, float(constants.cut_speed), 0.0),
        ):
            adam = AdamW(beta1, beta2, eps, decay)
            update(values, state[0], state[1:], speed * rate, step, adam, by_increments=True)
            state[0] = 0
