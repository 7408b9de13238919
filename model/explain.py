"""Which regions of a photo match a class."""

import numpy as np

from newkind.model.framing import Floats
from newkind.model.head import Head, unit


def heat_map(patches: Floats, head: Head, index: int) -> Floats:
    """(h, w) in 0..1 for (h, w, p) patches and the class `index`."""
    match = unit(patches) @ unit(head.evidence.means[index, : patches.shape[-1]])
    heat: Floats = (match - match.min()) / max(np.ptp(match), 1e-6)
    return heat
