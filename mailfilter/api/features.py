"""Features as arrays of stable 32-bit ids."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Ids: TypeAlias = NDArray[np.uint32]
Floats: TypeAlias = NDArray[np.floating[Any]]
Labels: TypeAlias = NDArray[np.integer[Any]]
"""1 for spam, 0 for ham."""
Matrix: TypeAlias = Any
"""A float32 `scipy.sparse.csr_matrix`: a row per message, a column per kept feature."""

Features: TypeAlias = Iterable[str] | Mapping[str, float] | Ids
"""Tokens, or names with numbers, or ids. A token or id that is repeated counts that many times."""


def token_ids(tokens: Iterable[str]) -> Ids:
    """The id of each token: the same in every process and release."""
    return np.array([crc32(token.encode("utf-8", "surrogatepass")) for token in tokens], np.uint32)
