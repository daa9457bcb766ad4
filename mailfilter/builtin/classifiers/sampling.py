"""How classifiers that cannot take a large store bound their cost."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailfilter import Labels


def newest(labels: Labels, limit: int) -> NDArray[Any]:
    """The rows of at most `limit` examples, the newest of each class. The smaller class may fill half."""
    fewer, more = sorted((np.flatnonzero(labels == label) for label in (0, 1)), key=len)
    fewer = fewer[::-1][: limit // 2]
    return np.sort(np.concatenate([fewer, more[::-1][: limit - len(fewer)]]))
