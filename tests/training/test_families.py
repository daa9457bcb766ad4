import numpy as np

from mailfilter.mail.similarity import BANDS
from mailfilter.training.families import folds


def test_one_more_example_leaves_the_others_in_their_folds():
    fingerprints = np.random.default_rng(0).integers(1 << 32, size=(301, BANDS), dtype=np.uint64)
    labels = np.arange(301) % 2
    before, after = folds(fingerprints[:300], labels[:300], 3), folds(fingerprints, labels, 3)
    assert (before != after[:300]).sum() <= 2
