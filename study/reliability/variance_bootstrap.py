"""Plausible values of a G study's variance components, whatever the distribution of its scores."""

from contextlib import suppress

import numpy as np
import pandas as pd

from study.errors import StudyError
from study.metrics.scale import Floats
from study.progress import progress_bar
from study.reliability.facets import Facets
from study.stats.model import LinearMixedModel


def bootstrap_variances(model: LinearMixedModel, facets: Facets, draws: int, seed: int) -> Floats:
    """Draws by components. A refit that fails leaves its row missing.

    Objects are resampled, each with all its scores. The levels of a facet are too few for that, so
    a component without the object is also multiplied by df / χ², for the sampling of its levels.
    """
    rng, data = np.random.default_rng(seed), model.frame.data.reset_index(drop=True)
    objects = list(data.groupby([*sorted(facets.strata), facets.object]).indices.values())
    sizes, by_object = np.array(list(map(len, objects))), np.concatenate(objects)
    ends = np.cumsum(sizes)
    own = [facets.object, *(n for n, outer in facets.parents.items() if facets.object in outer)]
    codes = {name: pd.factorize(data[name], sort=True)[0] for name in own}
    names, n = model.variances().group, len(objects)
    found = np.full((draws, len(names)), np.nan)
    with progress_bar("Bootstrap", draws) as advance:
        for row in found:
            chosen = rng.integers(n, size=n)
            copy = np.repeat(np.arange(n), sizes[chosen])
            rows = by_object[np.arange(len(copy)) + (ends[chosen] - np.cumsum(sizes[chosen]))[copy]]
            frame = data.iloc[rows].assign(**{name: codes[name][rows] * n + copy for name in own})
            with suppress(StudyError):  # As when a fixed factor is left with one level.
                if (fit := model.on_resample(frame)).converged:
                    row[:] = fit.variances().variance
            advance(1)
    for column, name in zip(found.T, names, strict=True):
        if facets.object in facets.components[name]:
            column *= n / (n - 1)  # A resample varies less than its sample.
        elif not facets.components[name] <= facets.fixed:
            df = model.n_groups[name] - 1
            column *= df / rng.chisquare(df, draws)
    return found
