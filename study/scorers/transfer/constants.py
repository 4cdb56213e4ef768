"""Every constant on which transfer's predictions depend.

They were chosen with PERSUADE and half of ELLIPSE's prompts as the targets. The form of the method
was chosen with knowledge of ASAP and all of ELLIPSE, so none of the three is a blind test.
"""

from typing import NamedTuple


class TransferConstants(NamedTuple):
    # Features and ridge regressions.
    rate_padding: float = 20  # Words added to a length, so that a short essay has no wild rates.
    clip: float = 3  # In SDs, so that one extreme feature cannot decide a score.
    penalty: float = 1000
    penalty_per_essay: float = 0.5  # A small sample gets this, or it would learn only length.
    emphasis: float = 3  # On the few columns that sum up many, so that the penalty spares them.
    language_penalty: float = 10  # For each of the encoder's dimensions.
    # Terms shared with peers.
    bands: tuple[float, ...] = (0.3, 0.1, 0.03, 0.01, 0)  # Lower edges, as shares of the peers.
    rare_share: float = 0.01  # Terms that fewer peers use gain little more weight.
    count_padding: float = 10
    # Boosted trees.
    trees: int = 150
    tree_depth: int = 4
    tree_rate: float = 0.06
    tree_features: float = 0.2
    tree_bins: int = 32
    # Cohorts.
    smallest_cohort: int = 10  # Fewer essays say too little about their prompt's mean and SD.
    usual_length: float = 4  # Peers lie within this factor of the median length.
    # A prompt's mean and SD.
    tail: float = 0.01  # Lengths are winsorised by this share at each end,
    fewest_in_tail: int = 2  # or by this many essays.
    half_weight_size: int = 300  # A cohort of this size has its position shrunk by half.
    length_scale: float = 3  # Of the Gaussian processes, in SDs of a predictor.
    variance_ratios: tuple[float, ...] = (0, 0.3, 1, 3, 10)  # A slope's variance over the error's.
    slope_sd: float = 2  # Of the prior, centred on 0, for the mean score's slope on position.
    fewest_prompts: int = 3
    smallest_sd: float = 0.01
    stretch: float = 1.1  # Of the SD, since clipping to the scale takes some back.
    # Novelty goes from 0 to 1 between these multiples of the training prompts' own distances.
    novel_distances: tuple[float, float] = (2, 3)
    # At a novelty of 1: length's weight, and the language's share of the rest.
    novel_length_weight: float = 0.25
    novel_length_weight_without_encoder: float = 0.6
    novel_language_share: float = 2 / 3


TRANSFER = TransferConstants()
