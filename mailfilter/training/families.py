"""Folds that keep near-duplicates together, so that held-out scores are not flattered by them."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from mailfilter.api.features import Labels
from mailfilter.mail.similarity import BANDS
from mailfilter.scoring.member import Indexes

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def folds(fingerprints: Indexes, labels: Labels, count: int) -> Indexes:
    """A fold for each example, by its `fingerprint`. Every fold gets about the same share of each class."""
    fold = np.empty(len(labels), int)
    for label in (0, 1):
        rows = np.flatnonzero(labels == label)
        hashes, bands = np.unique(fingerprints[rows], return_inverse=True)
        bands = bands.reshape(len(rows), -1)
        links = np.ones(bands.size), (np.repeat(bands[:, 0], BANDS), bands.ravel())
        family = connected_components(coo_matrix(links, (len(hashes), len(hashes))), directed=False)[1]
        # A family's place in the line follows from its own text. If one more example shuffled the line,
        # every label would move the threshold, and the share of spam caught, by chance.
        lowest = hashes[np.unique(family, return_index=True)[1]].astype(np.uint64)
        places = (lowest * _MIXER)[family[bands[:, 0]]]
        # Cutting the line of families into equal lengths splits at most count - 1 of them.
        fold[rows[np.argsort(places, kind="stable")]] = np.arange(len(rows)) * count // len(rows)
    return fold
