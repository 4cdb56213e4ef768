"""Every constant on which blend's predictions depend.

They were chosen on the odd-numbered prompts of ASAP-SAS. The even ones played no part.
"""

from typing import NamedTuple

from study.scorers.adamw import AdamW


class BlendConstants(NamedTuple):
    # The kernels: their weights in the sum, and their gammas over the training sample's variance.
    cosine_weight: float = 0.15
    length_weight: float = 0.15
    length_gamma: float = 0.125
    embedding_weight: float = 0.8
    embedding_gamma: float = 0.3
    phrase_weight: float = 1.3
    phrase_gamma: float = 0.3
    unordered_window: int = 5  # For pairs of words.
    ordered_window: int = 12
    # Key phrases.
    first_penalty: float = 0.2
    most_phrases: int = 2500
    fewest_responses: int = 3  # That have the phrase.
    cutoff_subtracted: float = 0.7  # This share of the cutoff is taken off each importance.
    added_variance: float = 0.02  # It keeps rare phrases from winning by chance.
    # Detectors.
    detectors: int = 64  # In each network.
    components: int = 160
    pieces_for_components: int = 12_000
    context: int = 5  # The mean of this many pieces around each is added to it.
    most_cuts: int = 10
    typical_match: float = 2  # The best of a few dozen standard normal values.
    pattern_sd: float = 0.7  # At the start, times the root of the number of inputs.
    output_sd: float = 0.5
    rarest_side: float = 0.02  # The least share of responses on either side of a starting cut.
    # Their training.
    batch: int = 8
    epochs: int = 6
    fewest_steps: int = 200
    peak_rate: float = 0.01
    warm_up: float = 0.2  # The share of the steps over which the rate rises. It then falls to 0.
    cut_speed: float = 5  # Times the rate. Cuts have far to go, and are too few to overfit.
    adam: AdamW = AdamW(beta1=0.9, beta2=0.99, eps=1e-8, weight_decay=0.0)
    pattern_decay: float = 1.5
    output_decay: float = 0.1
    # Mixing and calibration.
    folds: int = 5
    enough_held_out: int = 800  # A larger sample predicts only some of its folds.
    prior_share: float = 0.7  # The mean and SD of the prior on the detectors' share.
    prior_share_sd: float = 0.15
    stretch: float = 1.05  # Of the SD, since clipping to the scale takes some back.
    half_weight_size: int = 400  # At this size, cuts by quantiles and by moments weigh the same.
    rater_variance: float = 0.5  # The share of a label's error variance that more ratings reduce.


BLEND = BlendConstants()
