"""The `knn` classifier."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta

from mailfilter import Floats, Labels, Matrix
from mailfilter.builtin.classifiers.sampling import newest

TREE_FEATURES = 16
"""A kd-tree beats a plain scan only in few dimensions."""
WORKING_MEGABYTES = 64


@dataclass(kw_only=True)
class Neighbours:
    """A vote of the k nearest examples. Keeps only the newest `max_examples` (5,000).

    Distance is Euclidean over up to 16 features. Over more it is the cosine distance, since otherwise a
    nearly empty message would be everybody's neighbour.
    """

    k: Annotated[int, Meta(ge=1)] | Literal["sqrt"] = 10
    votes: Literal["plain", "inverse-square"] = "plain"
    max_examples: Annotated[int, Meta(ge=2)] = 5_000

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.neighbors import NearestNeighbors

        rows = newest(labels, self.max_examples)
        self.labels = labels[rows]
        k = math.isqrt(len(rows)) if self.k == "sqrt" else min(self.k, len(rows))
        algorithm, metric = ("kd_tree", "l2") if matrix.shape[1] <= TREE_FEATURES else ("brute", "cosine")
        self.index = NearestNeighbors(n_neighbors=k, algorithm=algorithm, metric=metric)
        self.index.fit(self._points(matrix[rows]))
        return self

    def decision_function(self, matrix: Matrix) -> Floats:
        """The share of the vote for spam, less one half."""
        distances, labels = self._nearest(matrix)
        say = np.ones_like(distances) if self.votes == "plain" else 1 / np.maximum(distances, 1e-6) ** 2
        return np.asarray(np.average(labels, axis=1, weights=say) - 0.5)

    def reasons(self, row: Matrix, names: Sequence[str]) -> list[str]:
        (distances,), (labels,) = self._nearest(row)
        return [
            f"{labels.sum()} of the {len(labels)} nearest examples are spam",
            f"the nearest is {'spam' if labels[0] else 'ham'}, at distance {distances[0]:.3f}",
        ]

    def _nearest(self, matrix: Matrix) -> tuple[Floats, Labels]:
        from sklearn import config_context

        with config_context(working_memory=WORKING_MEGABYTES):
            distances, rows = self.index.kneighbors(self._points(matrix))
        return distances, self.labels[rows]

    def _points(self, matrix: Matrix) -> Any:
        return matrix.toarray() if self.index.algorithm == "kd_tree" else matrix
