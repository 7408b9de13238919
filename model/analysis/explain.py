"""Which regions of a photo match a class: RDI's map of the label-relevant (ALR) patches, before its threshold."""

import numpy as np

from newkind.model.arrays import Floats, unit
from newkind.model.head.evidence import TINY
from newkind.model.head.head import Head

_AFFINITY = 10
_COLD, _HOT = 0.2, 0.97
"""The quantiles of a map that become 0 and 1."""


def heat_map(patches: Floats, head: Head, index: int) -> Floats:
    """(h, w) in 0..1, for (h, w, p) patches and the class `index`. It ranks the regions of this one photo."""
    tokens = patches.reshape(-1, patches.shape[-1])
    direction = head.prototypes.whitening.duals(head.evidence.means[index])[: tokens.shape[1]]
    match = unit(tokens) @ unit(direction)

    # One patch is noisy, so each takes the verdict of the patches that look like it.
    looks = unit(tokens - tokens.mean(0))
    affinity = np.exp(_AFFINITY * looks @ looks.T)
    np.fill_diagonal(affinity, 1)
    match = affinity @ match / affinity.sum(1)

    cold, hot = np.quantile(match, [_COLD, _HOT]).tolist()
    heat: Floats = np.clip((match - cold) / max(hot - cold, 100 * TINY), 0, 1).reshape(patches.shape[:2])
    return heat
